"""Running a job: compute what the store lacks, and mirror it all to MLflow."""

from functools import partial
from typing import Any

from raybench._activity import showing_activity, stage
from raybench._console import say
from raybench._engine import in_process
from raybench._engine.progress import Progress
from raybench._errors import AnswerError
from raybench._job import Job, Resources
from raybench._plan import Plan, Trial
from raybench._store import Store, is_full
from raybench._study.driver import drive
from raybench._study.freshness import withheld
from raybench._study.mirror_process import MirrorProcess
from raybench._study.pages import Pages
from raybench._study.reading import Location, as_job
from raybench._trials.heartbeat import RunHeart
from raybench._wording import counted


def run(job: Job | Location, store: Location | None = None) -> list[dict[str, Any]]:
    """Compute what is missing, mirror it to MLflow, and return the rows of `load_results`.

    Bad input raises InputError before anything trains. If a fit fails, the others finish and are
    kept, and then RuntimeError is raised.
    """
    with MirrorProcess() as mirror:
        results = run_job(as_job(job), Store(store), mirror).results
    if unfinished := results.unfinished:
        causes = {
            results.plan.title(result.cell): result.failure or "unfinished" for result in unfinished
        }
        listed = "".join(f"\n  {title}: {cause}" for title, cause in causes.items())
        total = counted(len(results.plan.fits), results.plan.fit_noun)
        raise RuntimeError(f"{len(causes)} of {total} failed:{listed}")
    return results.rows()


def run_job(job: Job, store: Store, mirror: MirrorProcess) -> Pages:
    try:
        with showing_activity("Reading the job"):
            outcome = drive(job, store, partial(_execute, job.resources, mirror))
            if outcome.was_done_already:
                _say_it_is_done(outcome.results.plan)
            stage("Drawing the report")
            pages = Pages(outcome.results)
            mirror.sync(outcome.results, None if outcome.was_done_already else pages.html)
    except OSError as error:
        if not is_full(error):
            raise
        raise OSError(
            f"The store {store} or this machine's disk is full ({error}). Make room"
        ) from error
    for doubt in outcome.doubts:
        say(f"Failed: {doubt}", "red")
    if outcome.metric_faults:
        raise AnswerError("\n".join(outcome.metric_faults))
    return Pages(withheld(outcome.results, outcome.doubts)) if outcome.doubts else pages


def _execute(
    resources: Resources, mirror: MirrorProcess, plan: Plan, trials: list[Trial], store: Store
) -> set[str]:
    with mirror.following(plan, store) as on_end:
        progress = Progress(plan, trials, on_end)
        with RunHeart(store, plan, progress.seconds_left):
            if in_process.is_light(plan, resources):
                in_process.compute(plan, trials, resources, store, progress)
            else:
                stage("Starting Ray")
                # Imported late, because Ray takes seconds to import.
                from raybench._engine.compute import compute

                compute(plan, trials, resources, store, progress)
    return progress.failed


def _say_it_is_done(plan: Plan) -> None:
    if len(plan.fits) == 1:
        say(f"The {plan.fit_noun} is done already.")
    else:
        say(f"All {len(plan.fits)} {plan.fit_noun}s are done already.")
