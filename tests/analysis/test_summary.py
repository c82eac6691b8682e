import re

import pytest

from raybench._report.views import view
from tests.made_up_store import MadeUp, job_of, scripted


def summary_of(tmp_path, shares, **settings):
    job = job_of(models=["m"], noise={"levels": list(shares)})
    answers = scripted({("m", level): share for level, share in shares.items()})
    results, found = MadeUp(400, answers=answers, **settings).results(job, tmp_path), {}
    for row in view(results, summary=True, at=None).rows:
        level = row["test_level"]
        name = row["figure"] if level is None else f"drop_at_{level:g}" if level else "clean_score"
        if row["figure"] != "score" or not level:
            found |= {name: row["value"], f"{name}_low": row["low"], f"{name}_high": row["high"]}
    return {name: figure for name, figure in found.items() if figure is not None}


def test_a_worked_curve(tmp_path):
    found = summary_of(tmp_path, {0: 0.9, 2.5: 0.85, 12.5: 0.65})
    expected = {"clean_score": 0.9, "drop_at_2.5": 0.05, "drop_at_12.5": 0.25, "mean_score": 0.8}
    # 0.81 is a fifth of the way from 0.85 to 0.65.
    expected["level_10_percent_lost"] = 4.5
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert all(found[f"{name}_low"] < found[name] < found[f"{name}_high"] for name in expected)
    assert len(found) == 3 * len(expected)
    assert all(re.fullmatch(r"[\w.]+", name) for name in found)


def test_a_loss_that_is_never_reached_is_left_out(tmp_path):
    found = summary_of(tmp_path, {0: 0.9, 10: 0.82})
    assert "level_10_percent_lost" not in found
    assert 5 < found["level_10_percent_lost_low"] < 10


def test_there_are_no_drops_without_level_0(tmp_path):
    found = summary_of(tmp_path, {5: 0.9, 10: 0.5})
    assert set(found) == {"mean_score", "mean_score_low", "mean_score_high"}


def test_a_missing_level_takes_only_the_figures_that_need_it(tmp_path):
    def state(cell):
        return "missing" if cell.test_level == 5 else "done"

    found = summary_of(tmp_path, {0: 0.9, 5: 0.8, 10: 0.5}, state=state)
    assert {re.sub("_low|_high", "", name) for name in found} == {
        "clean_score",
        "drop_at_10",
    }


@pytest.mark.parametrize("task", ["classification", "qa"])
def test_an_interval_does_not_depend_on_the_rest_of_the_job(tmp_path, task):
    small = job_of(task, ["big"], noise={"levels": [10]}, seeds=[0, 1])
    alone, among = (
        MadeUp().results(job, tmp_path).curves[0] for job in (small, job_of(task, seeds=[0, 1]))
    )
    assert alone.score(10) == among.score(10) is not None
