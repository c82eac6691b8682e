"""The driver of every run and audit: it plans a job, and an executor does what the store lacks."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from raybench._activity import stage
from raybench._analysis.results import Results
from raybench._console import warn
from raybench._job import Job, file_of
from raybench._plan import Plan, Trial
from raybench._plugins import OwnMetric, OwnNoise
from raybench._report.cautions import cautions
from raybench._store import Store, with_retries
from raybench._study.freshness import Doubt
from raybench._study.own_metrics import score_missing, unscored
from raybench._study.preparing import Revision, prepare, say_notes, to_do

#: Runs some of a plan's trials, in this process or on Ray. Returns the keys of those that failed.
Executor = Callable[[Plan, list[Trial], Store], Collection[str] | None]


@dataclass(frozen=True)
class RunOutcome:
    job: Job
    results: Results
    #: About the systems that could not be asked whether they have changed, and so did not run.
    doubts: list[Doubt]
    #: Why some of the user's own metrics could not be computed.
    metric_faults: list[str]
    was_done_already: bool


def drive(job: Job, store: Store, execute: Executor, revise: Revision | None = None) -> RunOutcome:
    store = store.for_writing()
    plan, noises, doubts, job, metrics = prepare(job, store, revise)
    say_notes(plan)
    stage("Reading the store")
    read = partial(Results.read, plan, store, file_of(job))
    results = read()
    was_done_already = not (results.unfinished or unscored(results) or doubts)
    left_out = {cell.fit for doubt in doubts for cell in doubt.cells}
    with ExitStack() as cleanup:
        for own in (*noises.values(), *metrics.values()):
            if isinstance(own, OwnNoise | OwnMetric):
                cleanup.callback(own.plugin.close)
        # A metric that cannot be imported must not wait for hours of training to say so.
        for metric in metrics.values() if results.unfinished else ():
            metric.plugin.start()
        # If another driver published the same fit first, its copy counts, and may still lack some
        # predictions. A second round makes those.
        for _ in range(2):
            if trials := [trial for trial in to_do(results, noises) if trial.key not in left_out]:
                for trial in trials:
                    store.clear_failure(trial.key)
                left_out.update(execute(plan, trials, store) or ())
                results = read()
        metric_faults = []
        if unscored(results):
            metric_faults, results = score_missing(results, metrics), read()
    # A worker that was killed just after it published a fit has left its checkpoint behind.
    finished = {result.cell.fit for result in results.all if result.score}
    with_retries(store.remove_checkpoints, finished)
    for caution in cautions(results):
        warn(caution)
    return RunOutcome(job, results, doubts, metric_faults, was_done_already)
