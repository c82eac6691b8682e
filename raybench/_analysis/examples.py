"""The examples that typos broke or a defence rewrote, before and after."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._analysis.commands import Command
from raybench._analysis.pairs import Pair
from raybench._analysis.results import IDENTITY, Results
from raybench._analysis.selecting import Wanted, matching, options_for, require
from raybench._attack import EDITS, QUERIES
from raybench._defenses.spec import NO_DEFENSE
from raybench._errors import InputError
from raybench._plan import Cell

EXAMPLE_COLUMNS = (
    "row",
    "clean_text",
    "text",
    "gold",
    "clean_prediction",
    "prediction",
    "confidence",
)
#: What the command adds on each example.
DETAILS = ("clean_confidence", "broken")
SEARCH = {"edits": EDITS, "queries": QUERIES}


def choose_pairs(results: Results, wanted: Wanted) -> list[Pair]:
    """One model on one data set at one level, under each of the set-ups that the options leave."""
    noisy = [result for result in results.all if result.cell.test_level]
    if wanted["at"] == 0 or not noisy:
        return _defended_pairs(results, wanted)
    chosen = matching(noisy, wanted)
    for option in "dataset", "model", "at":
        require(chosen, option)
    cells = {result.cell for result in chosen}
    pairs = [
        Pair(results, clean, noisy)
        for curve in results.curves
        if 0 in curve.points
        for point in curve.points.values()
        for clean, noisy in zip(curve.points[0], point, strict=True)
        if noisy.cell in cells
    ]
    if not pairs:
        raise InputError("answers are compared with those at level 0. Add 0 to `noise.levels`.")
    return [pair for pair in pairs if pair.clean.score and pair.noisy.score]


def _defended_pairs(results: Results, wanted: Wanted) -> list[Pair]:
    """Clean text behind each defence, beside the same with none. Noises and seeds all share it."""
    found = {curve.name: curve.points[0] for curve in results.curves if 0 in curve.points}
    pairs = {
        defended.cell: Pair(results, plain, defended)
        for name, point in found.items()
        if name.is_defended
        for plain, defended in zip(found.get(name.undefended, point), point, strict=True)
    }
    if not pairs or wanted["defense"] == NO_DEFENSE:
        raise InputError(
            "nothing breaks at level 0, where only a defence changes the text. Give --at a level "
            "of the job that has typos."
        )
    chosen = matching([pair.noisy for pair in pairs.values()], wanted)
    for option in "dataset", "model":
        require(chosen, option)
    cells = (result.cell for result in reversed(chosen))
    distinct = {(cell.fit, cell.prediction): pairs[cell] for cell in cells}
    return [pair for pair in reversed(distinct.values()) if pair.clean.score and pair.noisy.score]


def examples_command(results: Results, cell: Cell) -> Command | None:
    options = options_for(
        results.all, cell, ("dataset", "model", "protocol", "defense", "noise", "seed")
    )
    return results.command("examples", {"--at": f"{cell.test_level:g}", **options})


def broken_examples(pair: Pair) -> list[dict[str, Any]]:
    """In the order of the test data."""
    return [
        {name: row[name] for name in EXAMPLE_COLUMNS}
        for row in example_rows(pair, everything=False)
    ]


def listed(pair: Pair, *, everything: bool) -> np.ndarray:
    """The indices of the examples that broke, or that a defence rewrote, or of all."""
    if pair.examples is None:
        raise InputError(f"The store {pair.results.store} no longer holds the texts of this test.")
    wanted = np.asarray(pc.not_equal(*pair.texts)) if pair.is_of_a_defense else pair.broken
    return np.flatnonzero(wanted | everything)


def example_rows(pair: Pair, *, everything: bool) -> list[dict[str, Any]]:
    indices, before, after = listed(pair, everything=everything), pair.before, pair.after
    written, typed = pair.texts
    columns = {
        "row": after["row"],
        "clean_text": written,
        "text": typed,
        "gold": before["gold"],
        "clean_prediction": before["prediction"],
        "prediction": after["prediction"],
        "confidence": _confidence(after),
        "clean_confidence": _confidence(before),
        "broken": pair.broken,
    }
    columns |= {name: after[own] for name, own in SEARCH.items() if own in after.column_names}
    source = {name: getattr(pair.noisy.cell, name) for name in IDENTITY}
    return [row | source for row in pa.table(columns).take(indices).to_pylist()]


def _confidence(predictions: pa.Table) -> Any:
    has_scores = "confidence" in predictions.column_names
    return predictions["confidence"] if has_scores else pa.nulls(len(predictions))
