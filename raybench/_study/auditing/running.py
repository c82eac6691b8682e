"""Running an audit, and what it returns."""

import html
import io
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any

from rich.console import Console

from raybench._activity import showing_activity
from raybench._analysis.examples import broken_examples
from raybench._analysis.pairs import Pair
from raybench._analysis.results import Results
from raybench._console import warn
from raybench._errors import AnswerError, InputError, LabelMismatch
from raybench._job import Job
from raybench._report.cautions import cautions
from raybench._report.tables import print_tables
from raybench._report.verdict import verdicts
from raybench._report.views import view
from raybench._store import Store
from raybench._study.auditing.arguments import (
    SCRATCH_PREFIX,
    audit_job,
    data_file,
    job_file,
    model_entry,
    without_file_names,
)
from raybench._study.pages import Pages
from raybench._study.preparing import prepare, say_notes, to_do
from raybench._study.reading import Location
from raybench._trials.in_process import compute_here


class Audit:
    """What typos cost one model. Printed, it gives the verdict, and in a notebook the report."""

    def __init__(self, results: Results) -> None:
        self._results = results

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """As `load_results` gives them: one for each level and metric."""
        return self._results.rows()

    @cached_property
    def summary(self) -> list[dict[str, Any]]:
        """The rows of `raybench results --summary`: scores and drops, with 95% intervals."""
        return view(self._results, summary=True, at=None).rows

    def examples(self, level: float) -> list[dict[str, Any]]:
        """The examples that were right without typos, and are wrong at this level."""
        by_level = {result.cell.test_level: result for result in self._results.all}
        if missing := [one for one in (level, 0) if one not in by_level]:
            raise InputError(f"level {missing[0]} was not tested, only {list(by_level)}.")
        return broken_examples(Pair(self._results, by_level[0], by_level[level]))

    def __repr__(self) -> str:
        print_tables(self._results, Console(file=(table := io.StringIO()), force_jupyter=False))
        return f"{table.getvalue()}\n{verdict_text(self._results)}"

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's leave each other alone.
        page = html.escape(Pages(self._results).html())
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 800px; border: 0"></iframe>'


def audit(
    model: Any,
    data: Any,
    *,
    task: str = "classification",
    columns: Mapping[str, Any] | None = None,
    levels: Sequence[float] = (0, 2, 5, 10),
    kind: str = "people",
    seed: int = 0,
    store: Location | None = None,
) -> Audit:
    """Test one model on some labelled data, at several levels of typos.

    `model` is a function, a transformers pipeline, a Hub id or a folder. `data` is a DataFrame, a
    `datasets.Dataset`, an Arrow table, a list of dicts or a path. The result has `rows`, `summary`
    and `examples(level)`, and shows its report in a notebook.

    It runs in this process, without Ray or MLflow, and gives the numbers that `run` would. Nothing
    is kept unless a `store` is given.
    """
    scratch = Path(mkdtemp(prefix=SCRATCH_PREFIX))
    try:
        with showing_activity("Reading the data"):
            path, entry = data_file(data, scratch), model_entry(model, scratch)
            job = audit_job(entry, path, task, columns or {}, levels, kind, seed)
            found = Audit(run_here(job, Store(store or scratch / "store")))
    except BaseException as error:
        rmtree(scratch)
        if isinstance(error, InputError):
            raise InputError(without_file_names(str(error), scratch)) from None
        raise
    # The temporary store lasts as long as the result, which reads it.
    weakref.finalize(found, rmtree, scratch, ignore_errors=True)
    return found


def run_here(job: Job, store: Store) -> Results:
    try:
        plan, noises, doubts = prepare(job, store)
        if doubts:
            raise AnswerError(str(doubts[0]))
        say_notes(plan)
        compute_here(plan, to_do(Results.read(plan, store), noises), noises, store)
    except LabelMismatch as error:
        raise InputError(f"{error}\n`labels` needs a job file:\n\n{job_file(job)}") from None
    results = Results.read(plan, store)
    for caution in cautions(results):
        warn(caution)
    return results


def verdict_text(results: Results) -> str:
    [verdict] = verdicts(results, None)
    return str(verdict)
