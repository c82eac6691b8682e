from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from raybench._analysis.bootstrap import resample
from raybench._analysis.intervals import Resampled
from raybench._tasks import TASKS
from tests.analysis.simulation import Study


def mean_of(*seeds, units=None):
    """The mean of each example's score, given those scores for each seed."""
    units = np.arange(len(seeds[0])) if units is None else units
    tables = [pa.table({"f1": np.array(scores, float)}) for scores in seeds]
    return Resampled.of_seeds(
        [
            resample(TASKS["qa"], np.mean(table["f1"]), table, units, trained=True)
            for table in tables
        ]
    )


def width(interval):
    return interval.high - interval.low


@pytest.mark.parametrize(("spread", "seeds"), [(0, 1), (0.3, 3)])
def test_intervals_hold_the_truth_95_times_in_100(spread, seeds):
    study = Study("qa", examples=150, spread=spread)
    score, difference, equals_called_different = study.coverage([seeds], trials=400)[seeds]
    assert 0.92 <= score <= 0.98
    assert 0.92 <= difference <= 0.98
    assert equals_called_different <= 0.08


@pytest.mark.parametrize(
    "study",
    [
        Study("classification", classes=77),
        Study("classification", classes=77, skew=1),
        Study("classification", classes=75, stratified=True),
    ],
    ids=["even", "skewed", "stratified"],
)
def test_macro_f1s_interval_holds_the_truth_with_few_examples_of_each_class(study):
    score, difference, _ = study.coverage([1], trials=400)[1]
    assert 0.92 <= score <= 0.98
    assert 0.92 <= difference <= 0.98


def test_stray_predictions_do_not_pass_for_classes_that_the_test_set_missed():
    tallies = pa.table({"gold": ["a", "b"] * 100, "prediction": ["a", "b"] * 90 + list("xy" * 10)})
    assert TASKS["classification"].bias_corrections(tallies) == pytest.approx([0, 0], abs=0.001)


@pytest.mark.parametrize("right", [100, 190])
def test_a_share_gets_about_wilsons_interval(right):
    found = mean_of(np.arange(200) < right).score()
    expected = stats.binomtest(right, 200).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=0.004)


def test_a_difference_gets_about_the_paired_t_interval():
    random = np.random.default_rng(1)
    one = random.uniform(0.1, 0.9, 200)
    other = one + random.normal(-0.01, 0.02, 200)
    found = (mean_of(one) - mean_of(other)).difference()
    expected = stats.ttest_rel(one, other).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, abs=0.0002)
    assert mean_of(one).score().low < mean_of(other).score().high
    assert not found.includes_zero


def test_seeds_that_disagree_get_students_interval():
    seeds = [0.50, 0.55, 0.63]
    found = mean_of(*(np.full(50, score) for score in seeds)).difference()
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(seeds, 0).confidence_interval()
    )


def test_seeds_that_only_draw_typos_narrow_the_interval():
    seeds = np.random.default_rng(0).random((2, 400)) < 0.7
    audited = replace(mean_of(*seeds), trained=False).score()
    assert width(audited) == pytest.approx(width(mean_of(seeds[0]).score()) / 2**0.5, rel=0.1)


def test_copies_within_a_paragraph_add_no_certainty():
    scores = np.arange(40) % 4 > 0
    copied = mean_of(np.repeat(scores, 5), units=np.repeat(np.arange(40), 5)).score()
    assert width(copied) == pytest.approx(width(mean_of(scores).score()))


def test_a_single_example_says_nothing():
    found = mean_of([0.5]).score()
    assert (found.low, found.value, found.high) == (0, 0.5, 1)


@pytest.mark.parametrize("right", [0, 24])
def test_a_score_at_its_limit_is_not_certain(right):
    found = mean_of(np.arange(24) < right).score()
    assert (found.low, found.high) == pytest.approx(stats.binomtest(right, 24).proportion_ci())
