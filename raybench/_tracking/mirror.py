"""The mirror. It never stalls or fails a study: what it misses, the next run fills in."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from raybench._analysis.results import Results
from raybench._console import say
from raybench._plan import Plan
from raybench._store import Store
from raybench._store.heartbeats import Heartbeats
from raybench._tracking import client
from raybench._tracking.following import LiveMirror
from raybench._tracking.runs import Run, Runs

if TYPE_CHECKING:
    from raybench._tracking.writer import Writer

#: A job's results, and a function that gives their report.
Study = tuple[Results, Callable[[], str]]


class Mirror:
    def __init__(self, store: Store) -> None:
        self._store = store
        #: By the job's name.
        self._writers: dict[str, Writer] = {}
        self._synced: set[str] = set()

    @contextmanager
    def following(self, plan: Plan) -> Iterator[Callable[[str], None]]:
        """Mirror each fit as it runs. Yields a function to call with its key when it ends."""
        writer, announce = partial(self._writer, plan.name), partial(self._announce, plan)
        live = LiveMirror(plan, self._store, writer, announce)
        # Set here, since it is not safe for another thread to change the environment.
        with client.settings(), client.quiet_logs(), live:
            yield live.on_end

    def sync(self, studies: Sequence[Study]) -> str | None:
        """Mirror some studies, the latest last. Returns what went wrong, if anything did."""
        try:
            with client.settings(), client.quiet_logs():
                for name in dict.fromkeys(results.plan.name for results, _ in studies):
                    self._sync(name, [study for study in studies if study[0].plan.name == name])
        except Exception as error:  # HTTP, SQL and object-store errors have no common class.
            return client.first_cause(error)
        return None

    def link(self, results: Results) -> str | None:
        """To a study's curves on the user's server, if it has one and `sync` has written them."""
        return self._link(results.plan, "curve") if results.plan.name in self._synced else None

    def links(self, server: str, results: Results) -> dict[str, str]:
        """By their titles, for a study that `sync` has written. Empty if it has no experiment."""
        from raybench._tracking import views

        experiment = self._writers[results.plan.name].experiment
        return views.links(server, experiment, results.plan, self._curves(results))

    def _link(self, plan: Plan, kind: str) -> str | None:
        from raybench._tracking import views

        server, experiment_id = client.users_server(), self._writers[plan.name].experiment.id
        return server and experiment_id and views.runs_link(server, experiment_id, kind)

    def _announce(self, plan: Plan) -> None:
        if link := self._link(plan, "fit"):
            say(f"Watch in MLflow: {link}")

    def _curves(self, results: Results) -> list[Run]:
        return list(Runs(results.plan, self._store).of_curves(results, str))

    def _sync(self, name: str, studies: list[Study]) -> None:
        from raybench._tracking import views

        if name in self._writers:
            self._writers[name].experiment.refresh()
        writer, latest = self._writer(name), dict[str, Run]()
        for run in (run for study in studies for run in self._runs(*study)):
            # A later job that has not tested all its levels does not hide a finished run.
            if run.status != "KILLED" or run.key not in latest:
                latest[run.key] = run
        writer.write(latest.values())
        if writer.remove_duplicates():
            # The copy that was kept may lack metrics.
            writer.write(latest.values())
        last, _ = studies[-1]
        views.describe(writer.experiment, last.plan, self._curves(last))
        self._synced.add(name)

    def _runs(self, results: Results, report: Callable[[], str]) -> Iterator[Run]:
        runs, by_fit = Runs(results.plan, self._store), results.by_fit()
        heartbeats = Heartbeats(self._store.files).by_fit(by_fit)
        for key, of_fit in by_fit.items():
            yield from runs.of_fit(of_fit, heartbeats.get(key, []))
        yield from runs.of_curves(results, report)

    def _writer(self, name: str) -> "Writer":
        # Importing MLflow takes seconds, and must follow `client.settings`.
        from raybench._tracking.experiment import Experiment
        from raybench._tracking.writer import Writer

        if name not in self._writers:
            self._writers[name] = Writer(Experiment(self._store, name))
        return self._writers[name]
