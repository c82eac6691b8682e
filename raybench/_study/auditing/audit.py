"""Running an audit, and what it returns."""

import html
import io
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any

from rich.console import Console

from raybench._activity import showing_activity
from raybench._analysis.corrections import corrections, on_real_messages
from raybench._analysis.examples import broken_examples
from raybench._analysis.pairs import Pair
from raybench._analysis.results import Results
from raybench._analysis.reviews import read_reviews
from raybench._console import say
from raybench._engine.in_process import compute_or_raise
from raybench._errors import AnswerError, InputError, LabelMismatch
from raybench._job import Job
from raybench._plan import Inputs
from raybench._plan.plan import own_level
from raybench._report.tables import print_tables
from raybench._report.verdict import TO_LABEL, unused_review_name, verdicts
from raybench._report.views import view
from raybench._store import Store
from raybench._study.auditing.arguments import (
    SCRATCH_PREFIX,
    data_file,
    model_entry,
    started_ahead,
    without_file_names,
)
from raybench._study.auditing.job import Options, audit_job, job_file
from raybench._study.driver import drive
from raybench._study.pages import Pages
from raybench._study.reading import Location
from raybench._study.reviewing import check_review_path, write_review, wrote_review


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

    @cached_property
    def corrections(self) -> list[dict[str, Any]]:
        """The texts whose answer a defence changes, the commonest first."""
        return [
            {"defense": curve.name.defense} | asdict(correction)
            for curve in self._results.curves
            if not curve.name.is_real and (pair := on_real_messages(self._results, curve))
            for correction in corrections(pair)
        ]

    def to_pandas(self) -> Any:
        """`rows`, as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.rows)

    def examples(self, level: float) -> list[dict[str, Any]]:
        """The examples that were right without typos, and are wrong at this level."""
        by_level = {result.cell.test_level: result for result in reversed(self._results.all)}
        for needed in level, 0:
            if needed not in by_level:
                raise InputError(f"level {needed} was not tested, only {sorted(by_level)}.")
        return broken_examples(Pair(self._results, by_level[0], by_level[level]))

    def __repr__(self) -> str:
        print_tables(self._results, Console(file=(table := io.StringIO()), force_jupyter=False))
        how = f'raybench.audit(..., to_review="{unused_review_name()}")'
        return f"{table.getvalue()}\n{verdict_text(self._results, how)}"

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's leave each other alone.
        page = html.escape(Pages(self._results).html())
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 800px; border: 0"></iframe>'


def audit(
    model: Any,
    data: Any,
    *,
    task: str | None = None,
    columns: Mapping[str, Any] | None = None,
    levels: Sequence[float] | None = None,
    kind: str | None = None,
    unlabelled: bool = False,
    typed: Any = None,
    profile: Location | None = None,
    defenses: Sequence[Any] | None = None,
    search: str | None = None,
    corpus: Any = None,
    qrels: Any = None,
    fallback: str | None = None,
    threshold: float | None = None,
    train: Any = None,
    to_review: Location | None = None,
    reviewed: Location | None = None,
    request: Any = None,
    reply: str | None = None,
    header: Mapping[str, str] | Sequence[str] | None = None,
    seed: int = 0,
    store: Location | None = None,
) -> Audit:
    """Test one model on some data, with labels or without, at several levels of typos.

    `model` is a function, a transformers pipeline, a Hub id, a folder, a service's URL or an MLflow
    model's URI. `data` is a DataFrame, a `datasets.Dataset`, an Arrow table, a list of dicts or of
    texts, or a path, and so are `train`, `typed`, `corpus` and `qrels`. The keywords are the
    options of `raybench audit`. The result has `rows`, `summary`, `corrections`, `examples(level)`
    and `to_pandas()`. A notebook shows its report.

    It runs in this process, without Ray or MLflow, and gives the numbers that `run` would. Nothing
    is kept unless a `store` is given.
    """
    scratch = Path(mkdtemp(prefix=SCRATCH_PREFIX))

    def file(given: Any, name: str) -> str | None:
        return None if given is None else data_file(given, scratch, name)

    try:
        with started_ahead(model), showing_activity("Reading the data"):
            path = data_file(data, scratch)
            entry = model_entry(model, scratch, request, reply, header)
            options = Options(
                task=task,
                columns=columns,
                levels=levels,
                kind=kind,
                unlabelled=unlabelled,
                typed=file(typed, "typed"),
                profile=profile,
                defenses=defenses,
                search=search,
                corpus=file(corpus, "corpus"),
                qrels=file(qrels, "qrels"),
                fallback=fallback,
                threshold=threshold,
                train=file(train, "train"),
                to_review=None if to_review is None else Path(to_review),
                reviewed=None if reviewed is None else Path(reviewed),
                seed=seed,
            )
            _, results = run_audit(entry, path, options, Store(store or scratch / "store"))
            if options.to_review:
                say(review_for(results, options.to_review))
    except BaseException as error:
        rmtree(scratch)
        if isinstance(error, InputError):
            raise InputError(without_file_names(str(error), scratch)) from None
        raise
    # The temporary store lasts as long as the result, which reads it.
    weakref.finalize(found := Audit(results), rmtree, scratch, ignore_errors=True)
    return found


def run_audit(model: Any, data: str, options: Options, store: Store) -> tuple[Job, Results]:
    """Unless levels are given, it also tests at the level of the user's own text."""
    job = audit_job(model, data, options)
    if options.to_review:
        check_review_path(options.to_review)
    if options.reviewed:
        read_reviews(options.reviewed)

    def at_own_level(inputs: Inputs) -> Job:
        [(name, dataset)] = inputs.datasets.items()
        if (options.to_review or options.reviewed) and not dataset.unlabelled:
            raise InputError(
                f"{name} has labels, so there is nothing to review. To try a review on it, add "
                "--unlabelled."
            )
        profile_level = next(iter(inputs.noise_levels.values()), None)
        return audit_job(model, data, options, own_level(dataset, profile_level))

    try:
        outcome = drive(job, store, compute_or_raise, at_own_level)
    except LabelMismatch as error:
        raise InputError(f"{error}\n`labels` needs a job file:\n\n{job_file(job)}") from None
    if outcome.doubts:
        raise AnswerError(str(outcome.doubts[0]))
    return outcome.job, outcome.results


def review_for(results: Results, path: Path) -> str:
    """Writes the review, and says what to do with it."""
    if not (count := write_review(path, results, results.plan.cells[0].dataset)):
        return f"No changed answer lacks a label, so {path} was not written."
    return f"{wrote_review(count, path)} Then audit again with `--reviewed {path}`."


def verdict_text(results: Results, how_to_review: str | None) -> str:
    """Typed text has a verdict of its own, which comes first."""
    found = verdicts(results, None)
    found.sort(key=lambda verdict: not verdict.decision.curves[0].name.is_real)
    text = "\n\n".join(map(str, found))
    if how_to_review and any(verdict.wants_labels for verdict in found):
        return f"{text}\n{TO_LABEL}\n  {how_to_review}"
    return text
