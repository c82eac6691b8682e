"""Running a job: compute what the store lacks, and mirror it all to MLflow."""

from functools import partial
from typing import Any

from raybench._activity import showing_activity, stage
from raybench._console import say, warn
from raybench._engine import in_process
from raybench._engine.progress import Progress
from raybench._errors import AnswerError
from raybench._job import Job, Resources
from raybench._plan import Plan, Trial
from raybench._store import Store, is_full
from raybench._study.driver import drive
from raybench._study.freshness import withheld
from raybench._study.pages import Pages
from raybench._study.reading import Location, as_job
from raybench._tracking.mirror import Mirror
from raybench._trials.heartbeat import RunHeart
from raybench._wording import counted


def run(job: Job | Location, store: Location | None = None) -> list[dict[str, Any]]:
    """Compute what is missing, mirror it to MLflow, and return the rows of `load_results`.

    Bad input raises InputError before anything trains. If a fit fails, the others finish and are
    kept, and then RuntimeError is raised.
    """
    results = run_study(as_job(job), Store(store))[0].results
    if unfinished := results.unfinished:
        causes = {
            results.plan.title(result.cell): result.failure or "unfinished" for result in unfinished
        }
        listed = "".join(f"\n  {title}: {cause}" for title, cause in causes.items())
        total = counted(len(results.plan.fits), results.plan.fit_noun)
        raise RuntimeError(f"{len(causes)} of {total} failed:{listed}")
    return results.rows()


def run_study(job: Job, store: Store) -> tuple[Pages, str | None]:
    """Also gives the link to its curves, where MLflow has a server."""
    try:
        with showing_activity("Reading the job"):
            mirror = Mirror(store)
            outcome = drive(job, store, partial(_execute, job.resources, mirror))
            if outcome.was_done_already:
                _say_it_is_done(outcome.results.plan)
            stage("Bringing MLflow up to date")
            pages = Pages(outcome.results)
            fault = mirror.sync([(outcome.results, pages.html)])
    except OSError as error:
        if not is_full(error):
            raise
        raise OSError(
            f"The store {store} or this machine's disk is full ({error}). Make room"
        ) from error
    if fault:
        warn(f"MLflow is not up to date ({fault}). The store has everything: run again to fill it.")
    for doubt in outcome.doubts:
        say(f"Failed: {doubt}", "red")
    if outcome.metric_faults:
        raise AnswerError("\n".join(outcome.metric_faults))
    if outcome.doubts:
        pages = Pages(withheld(pages.results, outcome.doubts))
    return pages, mirror.link(outcome.results)


def _execute(
    resources: Resources, mirror: Mirror, plan: Plan, trials: list[Trial], store: Store
) -> set[str]:
    with mirror.following(plan) as on_end:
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
