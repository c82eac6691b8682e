"""Defences in a job: the spell-checker, a user's own function, and what the user sees of them."""

import json
import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raybench
from raybench._defenses.changes import as_edited, changes
from raybench._errors import AnswerError
from raybench._report.cautions import cautions
from raybench._report.page import html_report
from raybench._report.verdict import verdicts
from raybench._study.reading import read_results
from tests.studies import invoke, run_here, succeed, write_job
from tests.typists import save_profile

pytestmark = pytest.mark.long

OURS = {"name": "ours", "python": "clean.py:normalise"}
MODEL = "def predict(texts): return ['late' if 'delayed' in text else 'fine' for text in texts]"
#: It mends the one word that the model looks for, and also applies the table in a file.
CLEAN = """
import difflib, json
TABLE = json.load(open("table.json"))

def mended(word):
    return TABLE.get(word) or (difflib.get_close_matches(word, ["delayed"]) or [word])[0]

def normalise(texts):
    with open("asked.log", "a") as log:
        log.writelines(text + "\\n" for text in texts)
    return [" ".join(map(mended, text.split())) for text in texts]
"""


@pytest.fixture
def job(tmp_path):
    def write(table=None, defenses=("none", OURS), rows=None, noise=None, model=MODEL, **keys):
        words = {"late": "delayed", "fine": "on time"}
        rows = rows or [(f"order {n} is {words[one]}", one) for n, one in enumerate([*words] * 100)]
        lines = (json.dumps({"text": text, "label": label}) for text, label in rows)
        (tmp_path / "test.jsonl").write_text("\n".join(lines))
        for name, text in {
            "model.py": model,
            "clean.py": CLEAN,
            "table.json": json.dumps(table or {}),
        }.items():
            (tmp_path / name).write_text(text)
        return write_job(
            tmp_path,
            [{"name": "m", "python": "model.py:predict"}],
            dataset={"name": "orders", "task": "classification", "test": "test.jsonl"},
            noise=noise or {"kind": "typing", "levels": [0, 10]},
            defenses=list(defenses),
            **keys,
        )

    return write


def run(path):
    return run_here(path, path.with_name("store"))


def verdict(results):
    return str(verdicts(results, None)[0])


def test_a_users_function_is_a_defence_and_is_asked_once_for_each_text(job, tmp_path):
    results = run(job())
    asked = (tmp_path / "asked.log").read_text().splitlines()
    assert len(asked) == len(set(asked)) <= 400
    assert verdict(results).startswith("On your 200 messages as they are, ours mends 0 answers")
    assert str(verdicts(results, 10)[0]).startswith("Choose m with ours")
    assert run(job()).rows() == results.rows()
    assert len((tmp_path / "asked.log").read_text().splitlines()) <= 2 * len(asked)


def test_a_defence_that_has_changed_is_tested_again(job, capsys):
    checks = [{"defense": "ours", "level": 0, "min_score": 0.9}]
    run(path := job(checks=checks))
    assert invoke("check", path).exit_code == 0
    job({"delayed": "postponed"}, checks=checks)
    failed = invoke("check", path)
    assert (failed.exit_code, "table.json differs" in " ".join(failed.output.split())) == (1, True)
    scores = {
        (result.cell.defense, result.cell.test_level): result.value for result in run(path).all
    }
    assert (scores["none", 0], scores["ours", 0]) == (1, pytest.approx(1 / 3))
    assert "The defence ours has changed" in capsys.readouterr().err


def test_its_results_need_neither_its_file_nor_the_pins(job, tmp_path):
    rows = run(path := job()).rows()
    for file in tmp_path / "clean.py", *(tmp_path / "store" / "pins").iterdir():
        file.unlink()
    assert raybench.load_results(path, tmp_path / "store") == rows


def test_it_runs_under_ray_and_in_a_search(job, tmp_path):
    path = job(noise={"kind": "typing", "levels": [0, 10], "search": "worst", "queries": 4})
    succeed("run", path, "--store", tmp_path / "with-ray")
    assert raybench.load_results(path, tmp_path / "with-ray") == run(path).rows()
    assert "done already" in succeed("run", path, "--store", tmp_path / "with-ray").stderr


def test_a_defence_that_fails_is_named(job, tmp_path):
    path = job()
    (tmp_path / "clean.py").write_text("def normalise(texts): return [None] * len(texts)")
    with pytest.raises(AnswerError, match=r"defence clean.py:normalise failed.*returned None"):
        run(path)


@pytest.mark.parametrize(
    ("defenses", "message"),
    [
        (["spelcheck"], "Did you mean 'spellcheck'"),
        ([OURS | {"name": "none"}], "is a built-in defence"),
        ([OURS, OURS | {"python": "other.py:f"}], "two have the same name"),
        ([OURS | {"python": "clean.py"}], "names no function"),
        ([OURS | {"python": "absent.py:f"}], "Defence 'ours': there is no absent.py"),
    ],
)
def test_a_bad_entry_is_refused(job, defenses, message):
    with pytest.raises(raybench.InputError, match=message):
        run(job(defenses=defenses))


@pytest.mark.parametrize(
    ("table", "why"),
    [
        ({"order": "odour"}, "it rewrites 22% of the words"),
        ({str(n): "delayed" for n in range(1, 21, 2)}, "it costs m 0.05"),
    ],
)
def test_the_verdict_does_not_recommend_a_defence_that_harms_clean_text(job, table, why):
    results = run(job(table))
    scores = {(result.cell.defense, result.cell.test_level): result.value for result in results.all}
    assert scores["ours", 10] > scores["none", 10] + 0.1
    assert {verdicts(results, at)[0].choice.name.defense for at in (None, 10)} == {"none"}
    assert f"The defence ours is not recommended, because {why}" in verdict(results)


def test_users_see_what_it_does_to_clean_text(job):
    results = run(path := job({"7": "<b>seven</b>", "8": "eight"}))
    page = html_report(results)
    assert "It rewrites 2 of 200 texts (1.0%)" in page
    assert "&lt;b&gt;seven&lt;/b&gt;" in page
    rows = json.loads(invoke("examples", path, "--at", 0, "--format", "json").stdout)
    assert [(row["clean_text"], row["text"]) for row in rows] == [
        ("order 7 is on time", "order <b>seven</b> is on time"),
        ("order 8 is delayed", "order eight is delayed"),
    ]
    assert "It rewrites 2 of 200 examples." in invoke("examples", path, "--at", 0).stdout


def test_the_spell_checker_leaves_links_negations_and_what_keep_marks(job):
    texts = ["see https://example.org/faq for help", "write to jdoe@example.com", "ref acount due"]
    model = f'def predict(texts): return [str(t in {texts} or "n\'t" in t) for t in texts]'
    rows = [(text, "True") for text in [*texts, "it isnt good", "i dont like it", "it didnt work"]]
    noise = {"levels": [0], "keep": r"ref \w+"}
    path = job(
        defenses=["spellcheck"], rows=[*rows, ("it works", "False")], noise=noise, model=model
    )
    assert run(path).all[0].value == 1


def test_results_of_an_earlier_spell_checker_show_marked_until_a_run_replaces_them(
    job, tmp_path, monkeypatch
):
    with monkeypatch.context() as earlier:
        earlier.setattr("raybench._defenses.spellcheck.defense.SPELLCHECK_VERSION", 1)
        rows = run(path := job(defenses=["none", "spellcheck"])).rows()
    [plan] = (tmp_path / "store" / "plans").iterdir()
    saved = json.loads(plan.read_text())
    del saved["crc32"]
    for shard in saved["shards"].values():
        defense = shard.pop("defense")
        shard["spelling"] = defense and {key: defense[key] for key in ("version", "vocabulary")}
    plan.write_text(json.dumps(saved))

    results = read_results(raybench.Job.from_yaml(path), tmp_path / "store")
    assert results.rows() == rows
    assert {cell.defense for cell in results.outdated} == {"spellcheck"}
    assert any(
        "m with spellcheck on orders are outdated" in caution for caution in cautions(results)
    )
    with pytest.raises(raybench.InputError, match="an earlier spell-checker"):
        invoke("export", path, "--defense", "spellcheck", "-o", tmp_path / "exported")
    run(path)
    assert not read_results(raybench.Job.from_yaml(path), tmp_path / "store").outdated


def test_a_change_is_of_whole_words():
    found = changes("alot more teh crad, isnt it", "a lot more the card, isn't it")
    assert [change[1:] for change in found] == [
        ("alot", "a lot"),
        ("teh", "the"),
        ("crad", "card"),
        ("isnt", "isn't"),
    ]


TEXTS = st.lists(st.sampled_from(["ab", "c", "é", " ", " ", "'", ".", "dd"]), max_size=8).map(
    "".join
)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4))
def test_spans_follow_any_rewriting(pairs):
    old, new = ([f"{text} Oslo" for text in side] for side in zip(*pairs, strict=True))
    edited, ends = as_edited(pa.array(old), new), np.array(list(map(len, old)))
    starts, ends = edited.follow(np.arange(len(old)), ends - 4, ends)
    assert edited.texts.to_pylist() == new
    assert all(
        re.search("Oslo$", text[a:b]) and b == len(text)
        for text, a, b in zip(new, starts, ends, strict=True)
    )


def test_the_spell_checker_learns_short_forms_from_a_profile(job, tmp_path):
    meant = [f"the {thing} is delayed" for thing in ("bus", "train", "parcel", "card")]
    profile = save_profile(
        tmp_path / "users.json", [text.replace("delayed", "dlyd") for text in meant], meant
    )
    tuned = {"name": "tuned", "kind": "spellcheck", "profile": "users.json"}
    rows = [
        (f"order {n} is {one}", label)
        for n in range(20)
        for one, label in [("dlyd", "late"), ("here", "fine")]
    ]
    path = job(defenses=["none", tuned], rows=rows)
    found = run(path).rows()
    scores = {
        row["defense"]: row["value"]
        for row in found
        if (row["test_level"], row["metric"]) == (0, "accuracy")
    }
    assert scores == {"none": 0.5, "tuned": 1}
    profile.unlink()
    assert (
        "tuned" in succeed("results", path, "--store", tmp_path / "store", "--format", "csv").stdout
    )
