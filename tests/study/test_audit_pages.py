"""What an audit says and shows: for raw traffic, calls, search and a service."""

import json
import re
import shlex
from html import unescape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from rapidfuzz import fuzz, process
from typer.testing import CliRunner

import raybench
from raybench import InputError
from raybench._cli import app
from tests.planted import TRUTH, cli, label, open_shop, read_review
from tests.studies import ROOT
from tests.typists import save_sloppy_profile

pytestmark = pytest.mark.long


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_readme_goes_from_raw_traffic_to_a_gate(browser):
    cli("demo --copy-to .")
    known = {row["text"]: row["label"] for row in read_review("test.csv")}
    readme = (ROOT / "README.md").read_text()
    first, second, export, check = re.findall(r"^raybench (\w+ bot\.[^#\n]*)", readme, re.M)
    assert "not recommended" in cli(f"{first} -o raw.html").stdout
    texts = (row["text"] for row in read_review("review.csv"))
    nearest = {text: process.extractOne(text, list(known), scorer=fuzz.ratio)[0] for text in texts}
    label("review.csv", {text: known[source] for text, source in nearest.items()})
    said = cli(second).stdout
    for line in re.search(r"```text\n(.*?)```", readme, re.S)[1].splitlines():
        assert line in said or line == "..."
    assert export.strip() in said
    assert cli(export).exit_code == cli(check).exit_code == 0

    page = browser.new_page(viewport={"width": 380, "height": 800})
    page.goto(Path("raw.html").resolve().as_uri())
    assert "agreement is the share" in page.inner_text("#verdict")
    assert not re.search(
        "expected|wrong", page.inner_text("#examples") + page.inner_text("#messages")
    )
    assert re.search(r"10 of \d+ different messages", page.inner_text("#messages"))
    assert page.locator("#messages .typed:has(mark)").count() == 10
    clipped = "all => all.filter(box => box.scrollWidth > box.clientWidth + 1).length"
    assert page.eval_on_selector_all("html, #messages *", clipped) == 0


def test_a_labelled_audit_judges_at_the_texts_own_level():
    cli("demo --copy-to .")
    rows = read_review("train.csv")
    typed = raybench.add_noise([row["text"] for row in rows], 3, kind="people")
    data = [row | {"text": text} for row, text in zip(rows, typed, strict=True)]
    found = re.search(
        r"text's level, an estimated ([\d.]+) \(", repr(raybench.audit("bot.py:intent", data))
    )
    assert 1.5 < float(found[1]) < 4.5


def test_calls_that_are_right_only_through_a_copied_typo_are_counted():
    def call(text):
        return {"name": "weather", "arguments": {"city": text.split()[-1]}}

    texts = [f"{n} {city}" for n in range(20) for city in ("Amsterdam", "Birmingham")]
    rows = [{"text": text, "answer": json.dumps(call(text))} for text in texts]
    asked = set()
    found = raybench.audit(
        lambda texts: asked.update(texts) or list(map(call, texts)),
        rows,
        task="structured",
        kind="keyboard",
        levels=[0, 5],
    )
    copied = len(asked - set(texts))
    assert copied
    assert f"{copied} of the answers" in repr(found)
    assert f"is 1.000 with them, and {1 - copied / 40:.3f} without" in repr(found)


def test_search_shows_titles():
    cli("demo --copy-to .")
    found = raybench.audit(
        "bm25", "help-questions.csv", corpus="help-articles.jsonl", levels=[0, 20]
    )
    articles = map(json.loads, Path("help-articles.jsonl").read_text().splitlines())
    titles = tuple(f"“{article['title']}" for article in articles)
    shown = re.findall("<dt>expected</dt><dd>(.*?)</dd>", unescape(unescape(found._repr_html_())))
    assert shown
    assert all(answer.startswith(titles) for answer in shown)


def test_a_profile_and_training_texts_reach_the_spell_checker():

    open_shop()
    line = f"audit bot.py:intent test.csv --profile {save_sloppy_profile(Path())} --train test.csv"
    said = cli(f"{line} --levels 0 --defense spellcheck").stdout
    assert "train: test.csv" in said
    assert "{name: spellcheck, profile:" in said


def test_a_service_is_audited_and_its_key_is_never_shown_or_saved():

    class Bot(BaseHTTPRequestHandler):
        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["m"]
            self.send_response(200 if self.headers["X-Auth"] == "sesame" else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"intent": text.split()[1]}).encode())

        def log_message(self, *_):
            pass

    Path("messages.txt").write_text("\n".join(list(TRUTH)[:40]))
    with ThreadingHTTPServer(("127.0.0.1", 0), Bot) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        line = f"audit http://127.0.0.1:{server.server_port}/chat messages.txt --levels 0,5"
        with pytest.raises(InputError, match="needs the JSON to post, such as --request"):
            cli(line)
        line += """ --request '{"m": "{text}"}' --reply intent --header 'X-Auth: sesame'"""
        line += " --kind keyboard --save bot.yaml -o page.html"
        done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        server.shutdown()
    assert "typos change" in done.stdout
    assert "Set SERVICE_X_AUTH" in done.stdout
    saved = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"sesame" not in saved + done.output.encode()
