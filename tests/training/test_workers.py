"""Two workers, as real processes, do the work of one, although one runs out of memory."""

import pytest
import torch

from tests.training.rank import CASES, outcome, run_two

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ranks")


@pytest.fixture(scope="module")
def ranks(folder):
    return run_two(folder)


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_two_workers_learn_and_predict_what_one_does(folder, ranks, case):
    alone = outcome(folder, *case)
    for together in (rank[case] for rank in ranks):
        assert together["losses"] == pytest.approx(alone["losses"], abs=1e-4)
        torch.testing.assert_close(together["weights"], alone["weights"], atol=1e-4, rtol=0)
        assert together["predictions"]["row"] == list(range(7))
        found, expected = together["predictions"]["prediction"], alone["predictions"]["prediction"]
        assert found == (pytest.approx(expected, abs=1e-4) if "regression" in case else expected)


def test_two_workers_predict_each_example_exactly_once(fits, ranks):
    first, second = (rank["bert", "ner"]["inputs"] for rank in ranks)
    assert (len(first), len(second)) == (4, 3)
    assert sorted(first + second) == sorted(
        row["input_ids"] for row in fits.load(fits.base(), "ner").rows()
    )
