"""The comparison's figures, on made-up answers whose true loss is known."""

import numpy as np
import pytest

from raybench._analysis.chance import OwnChange
from raybench._analysis.comparison import Comparison


def with_labels(effects, differs, labelled, seed=0):
    known = np.where(differs, np.nan, 0)
    known[labelled] = effects[labelled]
    return Comparison(differs, known, seed=seed)


def test_a_worked_example():
    """35 of 1,000 answers differ: 18 are mended, 15 broken, and 2 wrong both times."""
    effects = np.array([-1] * 18 + [1] * 15 + [0] * 967, float)
    found = Comparison(np.arange(1000) < 35, effects)
    assert (found.changed.value, found.gap) == pytest.approx((0.035, -0.003))
    # Wald's interval for paired proportions.
    margin = 1.96 * np.sqrt(33) / 1000
    assert (found.loss.low, found.loss.high) == pytest.approx(
        (-0.003 - margin, -0.003 + margin), abs=0.002
    )


@pytest.mark.parametrize(
    ("broken", "mended"), [(0.1, 0.005), (0.06, 0.05), (0.004, 0.001), (0.3, 0)]
)
def test_fifty_labels_cover_the_true_loss(broken, mended):
    covered = 0
    for seed in range(200):
        odds = [broken, mended, 0.02, 1 - broken - mended - 0.02]
        kinds = np.random.default_rng(seed + 1000).choice(4, 2000, p=odds)
        effects, differs = np.array([1.0, -1, 0, 0])[kinds], kinds < 3
        asked = with_labels(effects, differs, [], seed).in_review_order[:50]
        loss = with_labels(effects, differs, asked, seed).loss
        covered += loss.low <= broken - mended <= loss.high
    assert covered >= 184


def test_labels_that_were_drawn_for_something_else_do_not_speak_for_the_rest():
    """A release mends the 30 hard messages that have labels, and breaks 100 that have none."""
    effects = np.array([-1] * 30 + [1] * 100 + [0] * 870, float)
    found = with_labels(effects, effects != 0, np.arange(40))
    assert not found.is_judged
    assert found.gap == pytest.approx(0.07)
    assert found.loss.high > 0.07


def test_what_a_system_changes_by_itself_is_set_apart():
    differs = np.arange(1000) < 100
    own = OwnChange(asked=1000, changed=200, broken_share=0)
    found = Comparison(differs, np.where(differs, np.nan, 0), own_change=own, asked_anew=0.5)
    assert (found.changed.value, found.changed.low) == (0, 0)
    assert found.changed.high < 0.04
