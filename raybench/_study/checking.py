"""Holding a job's stored results to its checks, once it is sure that they are still its own."""

from dataclasses import replace

from raybench._activity import showing_activity
from raybench._analysis.cells import Result
from raybench._analysis.checks import margins, run_checks
from raybench._analysis.results import Results
from raybench._errors import InputError
from raybench._job import Job, dataset_entries, file_of
from raybench._store import Pins, Purpose, Store
from raybench._study.freshness import doubts, withheld
from raybench._study.older_stores import as_upgraded
from raybench._study.reading import plan_of, results_of
from raybench._study.resolving.data import local_files
from raybench._study.resolving.uris import fetch_inputs


def current_results(job: Job, store: Store, *, as_stored: bool) -> Results:
    """Each result that the checks read counts as failed, unless it is known to be current."""
    fetch_inputs(job, Pins(store, job.name, Purpose.PLAN))
    results = results_of(job, plan := plan_of(job, store), store)
    results = _without_lost_data(job, results)
    if as_stored or not job.checks:
        return withheld(results, [])
    try:
        outcomes = run_checks(job.checks, results)
    except InputError as error:
        raise InputError(f"{file_of(job)}: {error}") from None
    checked = {
        (name.dataset, model, name.defense)
        for outcome in outcomes
        for name in (measured.curve.name for measured in outcome.measurements)
        for model in (name.model, outcome.check.baseline or name.model)
    }
    with showing_activity("Checking the models"):
        near = margins(job.checks, results)
        return withheld(results, doubts(plan, as_upgraded(store), checked, near))


def _without_lost_data(job: Job, results: Results) -> Results:
    """Without its files, a data set is known only by its name, which another job may share."""
    lost = {
        benchmark.spec.name: f"{path} is gone, so no stored result is known to be of this data."
        for benchmark in dataset_entries(job)
        for path in (
            *(local_files(benchmark.source) or ()),
            results.comparisons.review_files.get(benchmark.spec.name),
        )
        if path and not path.exists()
    }
    kept = [
        Result(result.cell, failure=cause) if (cause := lost.get(result.cell.dataset)) else result
        for result in results.all
    ]
    return replace(results, all=kept)
