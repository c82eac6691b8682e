"""Whether an answer is the one that a reviewer wrote, or that an earlier release gave."""

import numpy as np
import pytest

from raybench._analysis.answers import Answers, digest


@pytest.mark.parametrize(
    ("answer", "written", "is_equal"),
    [
        ("007", "7", True),
        ("7", "7.0", True),
        ("7", "7,00", True),
        ("5,000", "5,000", True),
        ("5,000", "5", False),
        ("5", "5.000", False),
    ],
)
def test_a_spreadsheet_may_respell_a_number_but_thousands_count(answer, written, is_equal):
    for kept in written, digest(written):
        assert Answers([answer]).equal([kept], np.array([0])).tolist() == [is_equal]


@pytest.mark.parametrize(
    ("answers", "labels", "near"),
    [
        ([1250.0, 9000.0, 20.0], ["1,250", "9,000.5", "2,000"], [True, True, True]),
        ([1.25, 4.5, -2.0], ["1,250", "4,5", "'-2"], [True, True, True]),
        ([45.0, 0.0, 3.0], ["4,5", "none", "1e999"], [False, False, False]),
    ],
)
def test_a_labels_comma_may_mark_decimals_or_thousands(answers, labels, near):
    assert Answers(answers).equal(labels, np.arange(3)).tolist() == near
