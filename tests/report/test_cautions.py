import pytest

from raybench._report.cautions import cautions, unfinished
from tests.made_up_store import MadeUp, job_of


def test_sound_results_need_no_caution(tmp_path):
    # Truncation that noise does not add to cannot pose as its damage.
    record = {"truncated_share": 0.4, "delivered": 0.96, "coverage": 0.6}
    assert cautions(MadeUp(record=lambda cell: record).results(job_of(), tmp_path)) == []


@pytest.mark.parametrize(
    ("record", "words"),
    [
        (
            lambda c: {"truncated_share": 0.1 + c.test_level / 50},
            "10% at level 0 to 50% at level 20",
        ),
        (
            lambda c: {"delivered": 1 - c.test_level / 100, "realised_level": 0.8 * c.test_level},
            "level 20 got 80% of its edits",
        ),
        (lambda c: {"coverage": 0.03}, "only 3% of the text's letters"),
    ],
)
def test_a_fault_in_many_cells_is_one_sentence(tmp_path, record, words):
    [sentence] = cautions(MadeUp(record=record).results(job_of(seeds=[0, 1]), tmp_path))
    assert words in sentence


def test_collapsed_runs_are_named(tmp_path):
    def answers(cell, gold):
        return ["apply"] * len(gold) if cell.model == "small" and cell.test_level else None

    [sentence] = cautions(MadeUp(answers=answers).results(job_of(protocols="clean"), tmp_path))
    assert "runs of small (levels 10 and 20) collapsed" in sentence


def test_failures_are_told_apart_from_missing_results(tmp_path):
    states = {0: "done", 10: "failed", 20: "missing"}
    results = MadeUp(state=lambda cell: states[cell.test_level]).results(job_of(), tmp_path)
    failed, missing = unfinished(results)
    assert failed.startswith("2 of 6 results failed (tickets · big · keyboard 10")
    assert failed.endswith("The loss is not finite at step 3.")
    assert missing.startswith("2 of 6 results are missing (tickets · big · keyboard 20")
