"""The mirror. It never stalls or fails a study: what it misses, the next run fills in."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

from raybench._analysis.cells import read_fit
from raybench._analysis.results import Results
from raybench._plan import Plan
from raybench._secrets import redact
from raybench._store import Store
from raybench._tracking import client
from raybench._tracking.database import Database
from raybench._tracking.runs import Run, Runs
from raybench._tracking.views import curves_pages, score_columns

if TYPE_CHECKING:
    from raybench._tracking.experiment import Experiment

#: A job's results, and a function that gives their report.
Study = tuple[Results, Callable[[], str]]


class Mirror:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._experiments: dict[str, Experiment] = {}

    @contextmanager
    def following(self, plan: Plan) -> Iterator[Callable[[str], None]]:
        """Yields a function that takes the key of a fit, and mirrors it in the background."""
        cells, runs = plan.cells_by_fit(), Runs(plan, self._store)

        def mirror(key: str) -> None:
            self._experiment(plan.name).write(runs.of_fit(read_fit(self._store, cells[key])))

        def on_end(key: str) -> None:
            # Errors in this background write are ignored: `sync` writes it all again, and reports
            # any.
            pool.submit(mirror, key)

        pool = ThreadPoolExecutor(1)
        # Set here, since it is not safe for another thread to change the environment.
        with client.settings(), client.quiet_logs():
            # A new database takes a second to make, which Ray's start leaves free.
            pool.submit(self._experiment, plan.name)
            try:
                yield on_end
            finally:
                pool.shutdown(cancel_futures=True)

    def sync(self, studies: Sequence[Study]) -> str | None:
        """Mirror some studies, the latest last. Returns what went wrong, if anything did."""
        try:
            with client.settings(), client.quiet_logs():
                for name in dict.fromkeys(results.plan.name for results, _ in studies):
                    self._sync(name, [study for study in studies if study[0].plan.name == name])
        except Exception as error:  # HTTP, SQL and object-store errors have no common class.
            return _first_cause(error)
        return None

    def links(self, server: str, results: Results) -> dict[str, str]:
        """By their titles, to the curves and the table of a study that `sync` has written."""
        from raybench._tracking.internals import chart_link, table_link

        plan, links = results.plan, {}
        experiment = self._experiments[plan.name]
        curves = list(Runs(plan, self._store).of_curves(results, str))
        for page in curves_pages(plan):
            own = [
                experiment.run_id(run) for run in curves if run.params["dataset"] == page.dataset
            ]
            if own:
                links[page.title] = chart_link(server, experiment.id, own, page.metric)
        return links | {"Every curve and every fit, in a table": table_link(server, experiment.id)}

    def _sync(self, name: str, studies: list[Study]) -> None:
        experiment = self._experiment(name)
        latest = {run.key: run for study in studies for run in self._runs(*study)}.values()
        # Two drivers can create the same run. The copy that is kept may lack metrics, so we
        # write again.
        for _ in range(2):
            experiment.write(latest)
            experiment.remove_duplicates()
        experiment.save_table_view(score_columns(studies[-1][0].plan))

    def _runs(self, results: Results, report: Callable[[], str]) -> Iterator[Run]:
        runs = Runs(results.plan, self._store)
        for of_fit in results.by_fit().values():
            yield from runs.of_fit(of_fit)
        yield from runs.of_curves(results, report)

    def _experiment(self, name: str) -> "Experiment":
        # Importing MLflow takes seconds, and must follow `client.settings`.
        from raybench._tracking.experiment import Experiment

        if name not in self._experiments:
            artifacts = None if client.users_uri() else Database.of(self._store).artifacts_uri
            opened = client.open_client(self._store)
            self._experiments[name] = Experiment(opened, client.experiment_name(name), artifacts)
        return self._experiments[name]


def _first_cause(error: BaseException) -> str:
    """MLflow wraps a refused connection in three other errors."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return redact(f"{type(error).__name__}: {' '.join(str(error).split())}")[:300]
