"""Where each example of a micro-batch lies when they are packed end to end into a few rows.

An example has a length on each side: its input, and for a summariser also its target. Both sides
share a row, so that the decoder finds the input there.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from operator import le, sub
from typing import NamedTuple

import numpy as np

#: A fit plans so many shapes. A rare micro-batch that fits none of them gets a wider one.
PLANNED_SHAPES = 7
#: A GPU's attention kernels need widths that are a multiple of this.
_WIDTH_STEP = 8
#: Attention costs more in a wide row, but in narrower ones than this too much is left unfilled.
_NARROWEST = 256


class Shape(NamedTuple):
    rows: int
    #: The tokens in a row, on each side.
    widths: tuple[int, ...]

    @property
    def tokens(self) -> int:
        return self.rows * sum(self.widths)


class Layout(NamedTuple):
    shape: Shape
    #: Both have a row for each example and a column for each side. A start counts the places of
    #: its side, row after row.
    lengths: np.ndarray
    starts: np.ndarray

    def positions(self, side: int) -> np.ndarray:
        """Each token's position within its example, in the order of the examples."""
        lengths = self.lengths[:, side]
        return np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)

    def places(self, side: int) -> np.ndarray:
        """Each token's place in the rows, in the same order."""
        return self.starts[:, side].repeat(self.lengths[:, side]) + self.positions(side)

    def spread(self, side: int, values: np.ndarray, padding: int) -> np.ndarray:
        """The rows, from a value for each token."""
        rows = np.full((self.shape.rows, self.shape.widths[side]), padding)
        rows.ravel()[self.places(side)] = values
        return rows


def lay_out(lengths: np.ndarray, shape: Shape) -> Layout | None:
    """Put each example, longest first, into the first row with room. None if one finds no room."""
    if (lengths.sum(0) > np.multiply(shape.rows, shape.widths)).any():
        return None
    room = [shape.widths] * shape.rows
    starts, needs = [[0]] * len(lengths), lengths.tolist()
    for example in np.argsort(-lengths[:, 0], kind="stable").tolist():
        need = needs[example]
        row = next((row for row, free in enumerate(room) if all(map(le, need, free))), None)
        if row is None:
            return None
        ends = ((row + 1) * width for width in shape.widths)
        starts[example] = list(map(sub, ends, room[row]))
        room[row] = tuple(map(sub, room[row], need))
    return Layout(shape, lengths, np.array(starts))


def one_row(lengths: np.ndarray) -> Layout:
    """With no padding at all."""
    return _first_that_fits(lengths, [Shape(1, tuple(lengths.sum(0).tolist()))])


def tight_rows(lengths: np.ndarray) -> Layout:
    """As few rows as it takes, each as wide as the longest example."""
    widths = tuple(lengths.max(0).tolist())
    return _first_that_fits(lengths, (Shape(rows, widths) for rows in count(1)))


class FixedShapes:
    """The few shapes that all of a fit's micro-batches take, planned from a sample of them."""

    def __init__(self, sample: Sequence[np.ndarray], longest_input: int) -> None:
        lengths = np.concatenate(sample)
        longest = lengths.max(0)
        longest[0] = max(longest_input, _NARROWEST)
        proportions = _Proportions(lengths.sum(0) / lengths[:, 0].sum(), longest)
        needed = sorted(map(proportions.smallest_shape, sample), key=lambda shape: shape.tokens)
        ranks = np.linspace(0, len(needed) - 1, PLANNED_SHAPES).round().astype(int)
        self._planned = list(dict.fromkeys(needed[rank] for rank in ranks))

    def layout(self, lengths: np.ndarray) -> Layout:
        """It depends on no earlier call, so a resumed fit gets the same one."""
        return _first_that_fits(lengths, chain(self._planned, self._wider()))

    def _wider(self) -> Iterator[Shape]:
        rows, widths = self._planned[-1]
        for times in count(1):
            yield Shape(rows, _rounded(width * 1.5**times for width in widths))


@dataclass(frozen=True)
class _Proportions:
    #: For each side, its tokens for each token of input, and the width that its rows need.
    ratios: np.ndarray
    longest: np.ndarray

    def smallest_shape(self, lengths: np.ndarray) -> Shape:
        least = (lengths.sum(0) / self.ratios).max()
        return _first_that_fits(lengths, (self._shape(least * 1.02**n) for n in count())).shape

    def _shape(self, input_tokens: float) -> Shape:
        rows, tokens = max(int(input_tokens // self.longest[0]), 1), input_tokens * self.ratios
        return Shape(rows, _rounded(np.maximum(tokens / rows, np.minimum(tokens, self.longest))))


def _rounded(widths: Iterable[float]) -> tuple[int, ...]:
    return tuple(math.ceil(width / _WIDTH_STEP) * _WIDTH_STEP for width in widths)


def _first_that_fits(lengths: np.ndarray, shapes: Iterable[Shape]) -> Layout:
    return next(layout for shape in shapes if (layout := lay_out(lengths, shape)))
