"""Laying examples out in rows, and the few shapes that a fit's batches take."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raybench._training.shapes import FixedShapes, Shape, lay_out, one_row, tight_rows

BATCHES = st.lists(st.tuples(st.integers(1, 700), st.integers(1, 200)), min_size=1, max_size=20)


def test_the_longest_example_goes_first_into_the_first_row_with_room():
    layout = lay_out(np.array([[2], [4], [3], [1]]), Shape(2, (6,)))
    owners = layout.spread(0, np.array([0, 0, 1, 1, 1, 1, 2, 2, 2, 3]), -1)
    assert owners.tolist() == [[1, 1, 1, 1, 0, 0], [2, 2, 2, 3, -1, -1]]
    assert layout.positions(0).tolist() == [0, 1, 0, 1, 2, 3, 0, 1, 2, 0]
    assert lay_out(np.array([[4], [4], [4]]), Shape(2, (6,))) is None


@given(BATCHES, BATCHES)
def test_any_batch_is_laid_out_whole_with_both_sides_in_one_row(planned, batch):
    lengths = np.array(batch)
    fixed = FixedShapes([np.array(planned)], longest_input=max(planned)[0]).layout(lengths)
    for layout in fixed, one_row(lengths), tight_rows(lengths):
        widths = np.array(layout.shape.widths)
        rows = np.hstack([layout.starts // widths, (layout.starts + lengths - 1) // widths])
        assert (rows == rows[:, :1]).all()
        assert rows.max() < layout.shape.rows
        for side in (0, 1):
            assert len(set(layout.places(side))) == lengths[:, side].sum()


@pytest.mark.parametrize(
    ("median", "longest", "size", "target"),
    [(16, 256, 32, None), (300, 512, 16, None), (200, 384, 32, None), (3000, 1024, 8, 190)],
    ids=["sentences", "reviews", "passages", "bills"],
)
def test_a_long_fit_takes_few_shapes_and_little_padding(median, longest, size, target):
    def lengths(median, longest):
        return np.ceil(generator.lognormal(np.log(median), 0.7, (1500, size))).clip(3, longest)

    generator = np.random.default_rng(0)
    sides = [lengths(median, longest), *([lengths(target, 256)] if target else [])]
    batches = np.stack(sides, axis=-1).astype(int)
    shapes = FixedShapes(list(batches[:64]), longest)
    taken = [shapes.layout(batch).shape for batch in batches]
    assert len(set(taken)) <= 8
    assert batches.sum() / sum(shape.tokens for shape in taken) > 0.85
