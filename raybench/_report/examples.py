"""What `raybench examples` prints."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from raybench._analysis.examples import DETAILS, EXAMPLE_COLUMNS, SEARCH, example_rows, listed
from raybench._analysis.excerpts import Piece, excerpt
from raybench._analysis.pairs import Pair
from raybench._analysis.results import IDENTITY
from raybench._report.wording import conditions
from raybench._wording import counted, one_line

#: Stands where a letter was left out.
_GAP = "‸"
_LONGEST_ANSWER = 200
_WIDTH_IN_A_PIPE = 140
#: The rows that are laid out and printed at a time, each page under its own headings.
_PAGE = 200


def rows_and_columns(
    pairs: Sequence[Pair], *, everything: bool
) -> tuple[list[dict[str, Any]], tuple[str, ...]]:
    rows = [row for pair in pairs for row in example_rows(pair, everything=everything)]
    searched = any(pair.results.plan.is_searched(pair.noisy.cell) for pair in pairs)
    return rows, (*EXAMPLE_COLUMNS, *DETAILS, *(SEARCH if searched else ()), *IDENTITY)


def show_examples(pair: Pair, console: Console, *, everything: bool) -> None:
    indices, cell, task = listed(pair, everything=everything), pair.noisy.cell, pair.task
    [curve] = (c for c in pair.results.curves if pair.noisy in c.points.get(cell.test_level, ()))
    title = f"{cell.dataset}: {cell.model}; {conditions([curve])}; level {cell.test_level:g}"
    seed = f", seed {cell.seed}" if curve.seeds > 1 else ""
    console.print(Text(one_line(title + seed), "bold"), soft_wrap=True)
    total = counted(len(pair.broken), "example")
    if pair.is_of_a_defense:
        console.print(f"It rewrites {len(listed(pair, everything=False)):,} of {total}.")
    console.print(f"{pair.broken.sum():,} of {total} {task.breakage}.", soft_wrap=True)
    if not len(indices):
        return
    headings = ["row", "text, clean and as typed", "expected", "no typos", "with typos"]
    if pair.is_of_a_defense:
        headings = ["row", "text, clean and rewritten", "expected", "no defence", "with it"]
    if task.is_unlabelled:
        headings.remove("expected")
    headings += [] if pair.confidence is None else ["confidence"]
    for start in range(0, len(indices), _PAGE):
        console.print(_page(pair, indices[start : start + _PAGE], headings, console), crop=False)


def _page(pair: Pair, indices: np.ndarray, headings: list[str], console: Console) -> RichTable:
    width = None if console.is_terminal else _WIDTH_IN_A_PIPE
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=1, width=width)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for at in indices.tolist():
        shown = excerpt(*(column[at].as_py() for column in pair.texts))
        both = Text("\n").join([_marked(shown.written, "dim"), _marked(shown.typed, "")])
        given = pair.shown(at)[pair.task.is_unlabelled :]
        answers = [Text(one_line(answer[:_LONGEST_ANSWER])) for answer in given]
        sure = [] if pair.confidence is None else [f"{pair.confidence[at]:.3f}"]
        table.add_row(str(pair.after["row"][at]), both, *answers, *sure)
    table.caption = " "
    return table


def _marked(pieces: list[Piece], style: str) -> Text:
    parts = ((one_line(text) or _GAP, "underline" if touched else "") for text, touched in pieces)
    return Text.assemble(*parts, style=style)
