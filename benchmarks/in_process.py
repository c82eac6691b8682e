"""Running a whole job as an audit runs: in this process, without MLflow, up to the first error."""

from raybench._analysis.results import Results
from raybench._engine.in_process import compute_or_raise
from raybench._errors import AnswerError
from raybench._job import Job
from raybench._store import Store
from raybench._study.driver import drive


def run_here(job: Job, store: Store) -> Results:
    outcome = drive(job, store, compute_or_raise)
    if faults := [*map(str, outcome.doubts), *outcome.metric_faults]:
        raise AnswerError(faults[0])
    return outcome.results
