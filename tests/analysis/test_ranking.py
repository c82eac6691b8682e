import pytest

from raybench._analysis.curves import rivals
from raybench._analysis.ranking import check_reach, rank
from raybench._errors import InputError
from raybench._report.verdict import verdicts
from raybench._report.wording import standing_verdict
from tests.made_up_store import MadeUp, job_of, scripted

SCORES = {"fragile": (0.95, 0.5), "steady": (0.85, 0.8), "twin": (0.85, 0.795)}
ANSWERS = scripted(
    {(m, k): s for m, at in SCORES.items() for k, s in zip((0, 10), at, strict=True)}
)
AUDITED = {"path": "fragile", "finetune": False}


@pytest.fixture
def study(tmp_path):
    def study(models, answers=ANSWERS, state=lambda cell: "done", **keys):
        job = job_of(models=models, noise={"levels": [0, 10]}, **keys)
        return MadeUp(200, answers=answers, state=state).results(job, tmp_path)

    return study


def ranked(results, level):
    check_reach(results.curves, level)
    return [rank(group, level) for group in rivals(results.curves)]


def order(ranking):
    return [
        (standing.curve.name.model, standing_verdict(standing, ranking))
        for standing in ranking.standings
    ]


def verdict(results, at=None):
    [found] = verdicts(results, at)
    return found


def test_the_order_depends_on_the_level(study):
    results = study(list(SCORES))
    [clean], [noisy] = ranked(results, 0), ranked(results, 10)
    assert order(clean) == [("fragile", "leads"), ("steady", "behind"), ("twin", "behind")]
    assert order(noisy) == [
        ("steady", "leads"),
        ("twin", "too close to call"),
        ("fragile", "behind"),
    ]
    assert noisy.between is None


def test_an_untested_level_is_interpolated(study):
    [ranking] = ranked(study(["fragile"]), 2)
    assert ranking.standings[0].score.value == pytest.approx(0.86, abs=1e-4)
    assert ranking.between == (0, 10)


@pytest.mark.parametrize("level", [10.1, -1, float("nan")])
def test_nothing_is_extrapolated(study, level):
    with pytest.raises(InputError, match=r"outside the job's levels \(0 to 10\)"):
        ranked(study(["steady"]), level)


def test_models_meet_only_those_trained_alike_and_those_tested_as_they_are(study):
    found = ranked(study(["steady", AUDITED], protocols=["matched", "mixed"]), 10)
    assert [[(c.name.model, c.name.protocol) for c in ranking.curves] for ranking in found] == [
        [("steady", "matched"), ("fragile", "clean")],
        [("steady", "mixed"), ("fragile", "clean")],
    ]


@pytest.mark.parametrize(
    ("models", "at", "headline"),
    [
        (["fragile", "steady"], None, "Choose steady"),
        (["fragile", "steady"], 0, "Choose fragile"),
        (list(SCORES), None, "Too close to call between steady and twin"),
        ([AUDITED], None, "fragile loses 0.450 at level 10"),
    ],
)
def test_the_headline(study, models, at, headline):
    assert verdict(study(models), at).headline == headline


def test_a_loss_that_could_be_chance_is_given_by_its_upper_bound(study):
    found = verdict(study(["m"], scripted({("m", 0): 0.9, ("m", 10): 0.89})))
    assert found.headline.startswith("m (trained at level 10) may lose up to 0.02")


def test_no_model_is_chosen_while_a_rival_has_failed(study):
    def state(cell):
        return "failed" if cell.model == "twin" else "done"

    found = verdict(study(list(SCORES), state=state))
    assert found.headline == "steady leads, but some results are not in"
    assert "twin (failed)" in found.reasons[-1]


def test_a_collapsed_model_is_never_chosen(study):
    def answers(cell, gold):
        return ["apply"] * len(gold) if cell.model == "steady" else gold[1:] + gold[:1]

    assert verdict(study(["fragile", "steady"], answers)).headline.startswith("Do not ship yet")


@pytest.mark.parametrize(
    ("corrected", "headline", "reason"),
    [
        (0.7, "Choose fragile (trained on clean text) with spellcheck", "spellcheck gains 0.200"),
        (
            0.505,
            "fragile (trained on clean text) loses 0.450 at level 10",
            "the simpler set-up may do",
        ),
        (0.4, "fragile (trained on clean text) loses 0.450 at level 10", "No other way"),
    ],
)
def test_a_remedy_is_chosen_only_if_it_clearly_pays(study, corrected, headline, reason):
    defended = scripted({("fragile", 0): 0.95, ("fragile", 10): corrected})

    def answers(cell, gold):
        return (ANSWERS if cell.defense == "none" else defended)(cell, gold)

    found = verdict(study(["fragile"], answers, protocols="clean", defenses=["spellcheck", "none"]))
    assert found.headline == headline
    assert reason in " ".join(found.reasons)


@pytest.mark.parametrize(("rival", "named"), [(0.895, True), (0.7, False)])
def test_a_remedy_comes_with_its_cost_and_any_other_that_is_as_good(study, rival, named):
    scores = {
        ("clean", "none"): (0.95, 0.5),
        ("clean", "spellcheck"): (0.95, rival),
        ("mixed", "none"): (0.91, 0.6),
        ("mixed", "spellcheck"): (0.91, 0.9),
    }

    def answers(cell, gold):
        clean, noisy = scores[cell.protocol, cell.defense]
        return scripted({("fragile", 0): clean, ("fragile", 10): noisy})(cell, gold)

    keys = {"protocols": ["clean", "mixed"], "defenses": ["none", "spellcheck"]}
    reasons = " ".join(verdict(study(["fragile"], answers, **keys)).reasons)
    assert (
        "On clean text, fragile (trained on mixed levels) with spellcheck scores 0.040" in reasons
    )
    assert ("fragile (trained on clean text) with spellcheck scores" in reasons) == named
