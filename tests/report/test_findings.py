"""The report's findings in Chromium, for systems whose weaknesses are known."""

import json
import os
import random
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
import transformers
import yaml

import raybench
from raybench._analysis.causes import causes
from raybench._analysis.pairs import Pair
from raybench._analysis.typos import PIECES, word_typos
from raybench._report.page import html_report
from raybench._report.verdict import verdicts
from tests.made_up_store import MadeUp, job_of
from tests.studies import invoke, run_here, write_job

pytestmark = pytest.mark.long

#: It reads only the words' first letters, and without them it is unsure and says `other`.
BOT = """
def intent(texts):
    def answer(text):
        initials = {word[0] for word in text.split()}
        label = {"r": "refund", "c": "card", "t": "transfer"}.get("".join(initials))
        return {label: 0.4, "other": 0.1} if label else {"other": 0.25, "card": 0.1}

    return list(map(answer, texts))
"""
WORDS = {
    "refund": ["refund", "returned", "repayment", "reimburse"],
    "card": ["card", "contactless", "credit", "chipped"],
    "transfer": ["transfer", "transaction", "tomorrow", "terminal"],
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("it's mine"), random.Random(0)
    rows = [
        {"text": " ".join(draw.choices(WORDS[label], k=3)), "label": label}
        for label in list(WORDS) * 200
    ]
    rows.append({"text": "hello there", "label": "other"})
    (folder / "test.json").write_text(json.dumps(rows))
    (folder / "bot.py").write_text(BOT)
    dataset = {"name": "messages", "task": "classification", "test": "test.json"}
    keys = {"noise": {"kind": "typing", "levels": [0, 5]}, "defenses": ["none", "spellcheck"]}
    benchmarks = [{"dataset": dataset, "models": [{"python": "bot.py:intent"}]}]
    (folder / "job.yaml").write_text(yaml.safe_dump(keys | {"benchmarks": benchmarks}))
    run_here(folder / "job.yaml", folder / "store")
    invoke("report", folder / "job.yaml", "-o", folder / "report.html")
    return folder / "job.yaml"


@pytest.fixture(scope="module")
def page(browser, job):
    page = browser.new_page(viewport={"width": 380, "height": 800})
    page.goto(job.with_name("report.html").as_uri())
    return page


def finding(page, title):
    card = page.locator(".card", has=page.get_by_role("heading", name=title))
    return card.locator(".finding").inner_text()


def test_it_names_the_label_that_broken_answers_go_to(page):
    pattern = r"(\d+) of the \1 answers that broke became other\."
    assert re.fullmatch(pattern, finding(page, "What the answers became"))


def test_it_names_the_place_that_does_the_harm_and_no_word(page):
    assert finding(page, "By place").startswith("Most harm comes from typos in the first letter")
    assert not finding(page, "By word").startswith("Typos in")


def test_a_function_gets_nothing_about_tokens(page):
    assert "token" not in page.inner_text("body").lower()


def test_its_thresholds_come_from_the_models_own_confidences(page):
    assert finding(page, "Would a threshold").startswith(
        "A threshold of 0.4 would catch 100% of the answers that broke, and lose 0%"
    )


def test_the_decision_comes_first_and_each_section_has_a_finding(page):
    assert page.locator("section").first.get_attribute("id") == "verdict"
    for section in "curves", "defences", "why", "classes", "examples", "scores":
        assert page.locator(f"#{section} .finding").first.inner_text().endswith(".")


def test_on_a_phone_no_heading_breaks_inside_a_word(page):
    broken = page.evaluate(
        """() => [...document.querySelectorAll("th, h2, h3")].flatMap(heading =>
          [...heading.childNodes].filter(node => node.nodeType == Node.TEXT_NODE).flatMap(node =>
            [...node.data.matchAll(/[A-Za-z]+/g)].filter(word => {
              const range = new Range();
              range.setStart(node, word.index);
              range.setEnd(node, word.index + word[0].length);
              return range.getClientRects().length > 1;
            }).map(word => word[0])))"""
    )
    assert broken == []
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_every_command_runs_as_pasted_into_a_shell_in_another_folder(page, tmp_path):
    commands = re.findall(r"raybench (?:report|examples|export) .*", page.inner_text("main"))
    assert {command.split()[1] for command in commands} == {"report", "examples", "export"}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command in commands:
        variables = os.environ | {"PATH": path, "RAYBENCH_STORE": "elsewhere"}
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=variables, capture_output=True)
        assert done.returncode == 0, done.stderr


def test_a_report_that_is_rebuilt_from_the_store_alone_is_the_same(job):
    from raybench._analysis.results import Results
    from raybench._plan import from_json
    from raybench._store import Store

    [saved] = (store := Store(job.parent / "store")).plans()
    rebuilt = Results.read(from_json(saved), store, saved["job_file"])
    assert html_report(rebuilt) == job.with_name("report.html").read_text()


def test_the_verdict_at_level_0_exports_the_fit_that_was_trained_on_clean_text(tmp_path):
    from dataclasses import replace

    results = replace(MadeUp().results(job_of(models=["big"]), tmp_path), job_file="job.yaml")
    [verdict] = verdicts(results, 0)
    assert "--level 0" in str(verdict.export[1])


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("my cadr", ("card", "two letters swapped", "the last letter")),
        ("my vard", ("card", "a letter replaced", "the first letter")),
        ("my crd", ("card", "a letter left out", "the middle")),
        ("my caerd", ("card", "a letter added", "the middle")),
        ("my vart", ("card", "several edits", "the whole word")),
        ("my Card!", ("", "case or punctuation", "no letter changed")),
        ("mycard", ("", "a space added or left out", "no letter changed")),
        ("my", ("card", "a word added or left out", "the whole word")),
    ],
)
def test_a_typo_is_sorted_by_its_edit_and_place(typed, expected):
    assert list(word_typos(["my", "card"], typed.split(), [None, None])) == [(*expected, None)]


def test_a_models_own_tokenizer_counts_each_words_tokens(tmp_path, tiny_bert):
    results = run_here(write_job(tmp_path, tiny_bert, protocols=["clean"]), tmp_path / "store")
    pair, tokenizer = (
        Pair(results, *results.all),
        transformers.AutoTokenizer.from_pretrained(tiny_bert),
    )
    expected = [
        [len(tokenizer.tokenize(word)) for word in text.split()]
        for text in pair.texts[1].to_pylist()
    ]
    assert pair.after[PIECES].to_pylist() == expected
    assert causes(pair, "split")


def test_a_typos_extra_tokens_are_counted_from_its_own_word():
    found = word_typos(["my", "new", "card"], ["mt", "new", "cxrd"], [[1, 1, 1], [1, 1, 3]])
    assert [cause.split for cause in found] == ["no extra token", "2 extra tokens"]


def test_chance_alone_blames_no_sort_or_place():
    def coin(texts):
        return ["a" if text in clean or zlib.crc32(text.encode()) % 4 else "b" for text in texts]

    draw = random.Random(0)
    clean = {" ".join(draw.choices(WORDS["card"], k=draw.randint(2, 9))) for _ in range(1500)}
    rows = [{"text": text, "label": "a"} for text in sorted(clean)]
    audit = raybench.audit(coin, [*rows, {"text": "b", "label": "b"}], levels=[0, 5])
    results = audit._results
    found = [
        result for by in ("sort", "place") for result in causes(Pair(results, *results.all), by)
    ]
    known = [cause for cause in found if cause.harm]
    assert len(known) >= 8
    assert not any(cause.is_clear for cause in found)
    assert sum(cause.harm.low <= 0.25 <= cause.harm.high for cause in known) >= len(known) - 2
