"""A data set's `typed` examples, and its spell-checker's language."""

import csv
from pathlib import Path

import pytest
from rapidfuzz.distance import OSA

import raybench
from raybench._report.verdict import verdicts
from raybench._study.pages import Pages
from tests.planted import cli, gate, open_shop
from tests.studies import INTENTS, job_keys, run_here
from tests.typists import save_sloppy_profile

pytestmark = pytest.mark.long

CLEAN = [(f"order number {at} is {word}", word) for at in range(100) for word in ("late", "lost")]
#: A typo in "lost" makes it wrong, and no other does.
READER = "predict = lambda texts: [t[-4:] if t[-4:] == 'lost' else 'late' for t in texts]"


def write(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return str(path)


def job(folder, typed, dataset=None, model=None, **keys):
    (folder / "reader.py").write_text(READER)
    files = {"name": "orders", "task": "classification", "test": write(folder / "test.csv", CLEAN)}
    files |= {"typed": write(folder / "typed.csv", typed)} | (dataset or {})
    model = model or [{"name": "reader", "python": f"{folder}/reader.py:predict"}]
    return raybench.Job(**job_keys(model, (0, 10), files, **keys))


def retyped(old, new):
    return [(text.replace(old, new), label) for text, label in CLEAN]


def real_verdict(results):
    return " ".join(verdicts(results, None)[-1].reasons)


def test_the_saved_gate_guards_the_typed_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    open_shop()
    typed = Path("test.csv").read_text()
    Path("clean.csv").write_text(typed.replace("x ", " "))
    line = "audit bot.py:intent clean.csv --typed test.csv --defense defenses.py:helps --levels 0,5"
    said = cli(f"{line} --kind keyboard --save bot.yaml").stdout
    assert "as they were typed, defenses.py:helps mends 60 answers" in said
    assert said.count("Choose") == 1
    assert cli("check bot.yaml").exit_code == 0
    Path("defenses.py").write_text("def helps(texts): return texts")
    assert gate().exit_code == 1


def test_typed_text_is_a_point_at_its_measured_level(tmp_path):
    typed = retyped("lost", "lsot")
    results = run_here(job(tmp_path, typed), tmp_path / "store")
    level = 100 * sum(OSA.distance(a, b) for (a, _), (b, _) in zip(CLEAN, typed, strict=True))
    level /= sum(len(text) for text, _ in CLEAN)
    [row] = [row for row in results.rows() if (row["noise"], row["metric"]) == ("real", "accuracy")]
    assert (row["value"], row["test_level"]) == (0.5, round(level, 1))
    assert row["realised_level"] == pytest.approx(level)
    assert "understates it" in real_verdict(results)
    page = Pages(results).html()
    assert "Real typos against the curves" in page
    assert "Of 200 test examples, <b>100</b>" in page


def test_a_curve_overstates_typos_that_do_no_harm(tmp_path):
    results = run_here(job(tmp_path, retyped("order", "Ordr")), tmp_path / "store")
    assert "overstates it" in real_verdict(results)


def test_a_curve_agrees_with_typos_of_its_own_kind(tmp_path):
    texts = raybench.add_noise([text for text, _ in CLEAN], 5, seed=7)
    typed = [(text, label) for text, (_, label) in zip(texts, CLEAN, strict=True)]
    assert "so agrees" in real_verdict(run_here(job(tmp_path, typed), tmp_path / "store"))


def test_a_sample_takes_the_same_rows_and_a_defence_corrects_them(tmp_path):
    limited = job(
        tmp_path, retyped("lost", "lostt"), {"limit": {"test": 50}}, defenses=["none", "spellcheck"]
    )
    rows = run_here(limited, tmp_path / "store").rows()
    plain, corrected = (r for r in rows if (r["noise"], r["metric"]) == ("real", "accuracy"))
    assert (plain["n"], corrected["value"]) == (50, 1)
    assert plain["value"] < 0.7


def test_a_trained_model_meets_typed_text_with_fits_that_it_has(tmp_path, tiny_bert):
    noise = {"kind": "learned", "profile": str(save_sloppy_profile(tmp_path)), "levels": [0, 10]}
    dataset, keys = {"train": write(tmp_path / "train.csv", CLEAN[:8])}, {"noise": noise}
    study = job(
        tmp_path, retyped("is", "si"), dataset, tiny_bert, protocols=["matched", "mixed"], **keys
    )
    results = run_here(study, tmp_path / "store")
    assert len(results.plan.fits) == 3
    assert {r["protocol"] for r in results.rows() if r["noise"] == "real"} == {"clean", "mixed"}
    assert Pages(results).save()


def test_editing_the_typed_file_is_noticed_without_the_test_file(tmp_path):
    study = job(tmp_path, retyped("lost", "lsot"))
    rows = run_here(study, tmp_path / "store").rows()
    (tmp_path / "test.csv").unlink()
    assert raybench.load_results(study, tmp_path / "store") == rows
    write(tmp_path / "typed.csv", retyped("lost", "lots"))
    assert raybench.load_results(study, tmp_path / "store") == []


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (CLEAN[1:], "has 199 examples and .* has 200"),
        (CLEAN[::-1], "example 1 has the label 'lost'"),
        (CLEAN, "its texts are the test texts"),
        ([("something else entirely", label) for _, label in CLEAN], "same examples in the same"),
    ],
)
def test_other_examples_are_refused(tmp_path, typed, message):
    with pytest.raises(raybench.InputError, match=message):
        run_here(job(tmp_path, typed), tmp_path / "store")


@pytest.mark.parametrize(
    ("keys", "mends"), [({}, False), ({"language": "de"}, True), ({"dictionary": "words"}, True)]
)
def test_the_spell_checker_mends_only_the_language_that_it_knows(
    tmp_path, monkeypatch, keys, mends
):
    monkeypatch.chdir(tmp_path)
    text = "Die Lieferung kommt heute nicht in unsere Straße"
    (tmp_path / "words").write_text("\ufeff" + " 5\r\n".join(text.split()))
    (tmp_path / "f.py").write_text(f"def f(texts):\n    return [int(t == {text!r}) for t in texts]")
    test, typed = ([(written, 1), ("Die", 0)] for written in (text, text.replace("Lief", "Leif")))
    dataset = INTENTS | {"train": None, "test": write(tmp_path / "a.csv", test)}
    dataset |= {"typed": write(tmp_path / "b.csv", typed)} | keys
    study = job_keys([{"python": "f.py:f"}], [0], dataset, defenses=["spellcheck"])
    results = run_here(raybench.Job(**study), tmp_path / "store")
    accuracies = [row["value"] for row in results.rows() if row["metric"] == "accuracy"]
    assert accuracies == [1, 1 if mends else 0.5]
