"""Running a job: compute what the store lacks, and mirror it all to MLflow."""

from typing import Any

from raybench._activity import showing_activity, stage
from raybench._analysis.results import Results
from raybench._console import say, warn
from raybench._engine.progress import Progress
from raybench._job import Job, file_of
from raybench._noise import Noise
from raybench._plan import Plan
from raybench._report.cautions import cautions
from raybench._store import Store, is_full, with_retries
from raybench._study.freshness import Doubt, withheld
from raybench._study.pages import Pages
from raybench._study.preparing import prepare, say_notes, to_do
from raybench._study.reading import Location, as_job
from raybench._tracking.mirror import Mirror
from raybench._wording import counted


def run(job: Job | Location, store: Location | None = None) -> list[dict[str, Any]]:
    """Compute what is missing, mirror it to MLflow, and return the rows of `load_results`.

    Bad input raises InputError before anything trains. If a fit fails, the others finish and are
    kept, and then RuntimeError is raised.
    """
    results = run_study(as_job(job), Store(store)).results
    if unfinished := results.unfinished:
        causes = {results.plan.title(one.cell): one.failure or "unfinished" for one in unfinished}
        listed = "".join(f"\n  {title}: {cause}" for title, cause in causes.items())
        total = counted(len(results.plan.fits), results.plan.fit_noun)
        raise RuntimeError(f"{len(causes)} of {total} failed:{listed}")
    return results.rows()


def run_study(job: Job, store: Store) -> Pages:
    try:
        with showing_activity("Reading the job"):
            plan, noises, doubts = prepare(job, store)
            say_notes(plan)
            mirror = Mirror(store)
            results = _compute_missing(plan, noises, doubts, job, store, mirror)
            for caution in cautions(results):
                warn(caution)
            stage("Bringing MLflow up to date")
            pages = Pages(results)
            fault = mirror.sync([(results, pages.html)])
    except OSError as error:
        if not is_full(error):
            raise
        raise OSError(
            f"The store {store} or this machine's disk is full ({error}). Make room"
        ) from error
    if fault:
        warn(f"MLflow is not up to date ({fault}). The store has everything: run again to fill it.")
    for doubt in doubts:
        say(f"Failed: {doubt}", "red")
    return Pages(withheld(pages.results, doubts)) if doubts else pages


def _compute_missing(
    plan: Plan,
    noises: dict[str, Noise],
    doubts: list[Doubt],
    job: Job,
    store: Store,
    mirror: Mirror,
) -> Results:
    stage("Reading the store")
    results = Results.read(plan, store, file_of(job))
    unasked = {cell.fit for doubt in doubts for cell in doubt.cells}
    if missing := [trial for trial in to_do(results, noises) if trial.key not in unasked]:
        for trial in missing:
            store.clear_failure(trial.key)
        with mirror.following(plan) as on_end:
            progress = Progress(plan, missing, on_end)
            stage("Starting Ray")
            # Imported late, because it takes seconds and a run with nothing to do needs no Ray.
            from raybench._engine.compute import compute

            # If another driver published the same fit first, its copy counts, and may still lack
            # some predictions.
            for _ in range(2):
                if missing:
                    compute(plan, missing, noises, job.resources, store, progress)
                    results, left_out = (
                        Results.read(plan, store, file_of(job)),
                        progress.failed | unasked,
                    )
                    missing = [one for one in to_do(results, noises) if one.key not in left_out]
    elif not doubts and len(plan.fits) == 1:
        say(f"The {plan.fit_noun} is done already.")
    elif not doubts:
        say(f"All {len(plan.fits)} {plan.fit_noun}s are done already.")
    # A worker that was killed just after it published a fit has left its checkpoint behind.
    finished = {result.cell.fit for result in results.all if result.score}
    with_retries(store.remove_checkpoints, finished)
    return results
