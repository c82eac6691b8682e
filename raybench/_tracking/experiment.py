"""A job's MLflow experiment, which other stores may share, and which of its runs are this store's.

People may rename or delete the experiment and its runs, so both are known by their tags.
"""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

from mlflow.entities import ViewType

from raybench._keys import make_key
from raybench._store import Store
from raybench._store.mlflow_access import users_uri
from raybench._tracking.client import every_page, experiment_name, ignoring, open_client
from raybench._tracking.database import Database
from raybench._tracking.runs import Run
from raybench._tracking.servers import note_server
from raybench._tracking.store_ids import store_ids
from raybench._tracking.values import milliseconds, text

#: The tags of a run: its key, its store's id, and the run that took its place.
KEY, STORE_ID, REPLACED_BY = "raybench.key", "raybench.store", "raybench.replaced_by"
_JOB = "raybench.job"

#: A run as MLflow holds it, an `mlflow.entities.Run`.
Logged = Any


class Experiment:
    def __init__(self, store: Store, job_name: str) -> None:
        self.client, self.store_ids = open_client(store), store_ids(store)
        #: Only for the store's own database, in which all runs are its own.
        self._own_artifacts = None if users_uri() else Database.of(store).artifacts_uri
        name = experiment_name(job_name)
        note_server(store)
        self._name, self._job = text(name), make_key("job", name)
        self.refresh()

    def refresh(self) -> None:
        client = self.client
        tagged = f"tags.`{_JOB}` = '{self._job}'"
        found = list(client.search_experiments(ViewType.ALL, filter_string=tagged))
        found = found or self._adopt()
        found.sort(key=lambda experiment: (experiment.creation_time, experiment.experiment_id))
        self._active = next(filter(_is_open, found), None)
        #: By their key, whichever store they belong to. Those that people deleted are among them.
        self._runs: dict[str, list[Logged]] = {}
        for logged in self._search([experiment.experiment_id for experiment in found]):
            if KEY in logged.data.tags and REPLACED_BY not in logged.data.tags:
                self._runs.setdefault(logged.data.tags[KEY], []).append(logged)

    @property
    def id(self) -> str | None:
        """None until it has a run, or if people have deleted it."""
        return self._active and str(self._active.experiment_id)

    def open(self) -> str:
        """The id that new runs go to. A deleted experiment's name stays taken."""
        names = (self._name if n == 1 else f"{self._name[:240]} ({n})" for n in count(1))
        while not self._active:
            # If another driver has just made it, it is found now.
            with ignoring("RESOURCE_ALREADY_EXISTS"):
                self.client.create_experiment(next(names), self._own_artifacts, {_JOB: self._job})
            self.refresh()
        return str(self._active.experiment_id)

    def set_tag(self, name: str, value: str) -> None:
        """A value that people have changed, such as the description, stays as they left it."""
        tags, ours = self._active.tags if self._active else {}, f"raybench.wrote.{name}"
        is_ours = name not in tags or tags.get(ours) == make_key("tag", tags[name])
        if self._active and is_ours and tags.get(name) != value:
            self.client.set_experiment_tag(self.id, name, value)
            self.client.set_experiment_tag(self.id, ours, make_key("tag", value))

    def copies_of(self, run: Run) -> list[Logged]:
        """This store's, with the one that counts first."""
        own = (logged for logged in self._runs.get(run.key, ()) if self._owns(logged, run))
        return sorted(own, key=_precedence)

    def remember(self, logged: Logged) -> None:
        copies = self._runs.setdefault(logged.data.tags[KEY], [])
        copies[:] = [copy for copy in copies if copy.info.run_id != logged.info.run_id]
        if REPLACED_BY not in logged.data.tags:
            copies.append(logged)

    def curves(self) -> Iterator[Logged]:
        """Of every store."""
        runs = (logged for copies in self._runs.values() for logged in copies)
        return (run for run in runs if is_active(run) and run.data.tags.get("kind") == "curve")

    def is_of_another_store(self, logged: Logged) -> bool:
        store_id = logged.data.tags.get(STORE_ID)
        return bool(store_id) and not self._own_artifacts and store_id not in self.store_ids

    def _owns(self, logged: Logged, run: Run) -> bool:
        if STORE_ID in logged.data.tags:
            return not self.is_of_another_store(logged)
        # Up to 0.5.0, raybench itself deleted runs, and they named no store.
        began_here = logged.info.start_time in map(milliseconds, run.former_starts)
        return is_active(logged) and bool(self._own_artifacts or began_here)

    def _adopt(self) -> list[Any]:
        """The experiment of this name that a person or an earlier release made, if there is one."""
        client, found = self.client, self.client.get_experiment_by_name(self._name)
        if not found or not _is_open(found) or _JOB in found.tags:
            return []
        keys = (logged.data.tags.get(KEY, "/") for logged in self._search([found.experiment_id]))
        if any("/" not in key for key in keys):
            # 0.1.0 had one run for a fit on all its data sets, which cannot be mended.
            former = f"{self._name[:200]} (former {found.experiment_id})"
            client.rename_experiment(found.experiment_id, former)
            return []
        client.set_experiment_tag(found.experiment_id, _JOB, self._job)
        return [found]

    def _search(self, ids: list[str]) -> Iterator[Logged]:
        search = partial(self.client.search_runs, ids, run_view_type=ViewType.ALL)
        return every_page(search) if ids else iter(())


def _is_open(experiment: Any) -> bool:
    return bool(experiment.lifecycle_stage == "active")


def is_active(logged: Logged) -> bool:
    return bool(logged.info.lifecycle_stage == "active")


def broke_off(logged: Logged) -> bool:
    return logged.info.status in ("FAILED", "KILLED")


def _precedence(logged: Logged) -> tuple[Any, ...]:
    return not is_active(logged), broke_off(logged), logged.info.run_id
