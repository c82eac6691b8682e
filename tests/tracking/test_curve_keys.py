"""Which changes to a job make another curve."""

import pytest

from raybench._plan import curve_key
from tests.made_up_store import MadeUp, job_of


def key_of(folder, **keys):
    job = job_of(models=["big"], **{"noise": {"levels": [0, 10]}} | keys)
    results = MadeUp(state=lambda cell: "missing").results(job, folder)
    points = results.curves[0].points.values()
    return curve_key(results.plan, [result.cell for level in points for result in level])


@pytest.mark.parametrize("defense", ["none", "spellcheck"])
@pytest.mark.parametrize(("protocol", "count"), [("matched", 1), ("clean", 1), ("mixed", 3)])
def test_other_levels_make_another_curve_only_if_training_mixes_them(
    tmp_path, protocol, count, defense
):
    keys = {
        key_of(tmp_path, noise={"levels": levels}, protocols=protocol, defenses=defense)
        for levels in ([0, 10], [5, 10], [0, 10, 20])
    }
    assert len(keys) == count


def test_whatever_else_changes_the_scores_makes_another_curve(tmp_path):
    changes = [
        {},
        {"seeds": [0, 1]},
        {"training": {"epochs": 9}},
        {"dataset": "other rows"},
        {"defenses": "spellcheck"},
        {"noise": {"kind": "swap", "levels": [0, 10]}},
    ]
    assert len({key_of(tmp_path, **change) for change in changes}) == len(changes)
