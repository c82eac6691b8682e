"""The report's "Why it fails" for several systems, each with a weakness of its own."""

import json
import random

import yaml

from tests.report.test_page_and_plot import Page
from tests.studies import run_here

BOTS = """
def by_letter(at):
    def answer(text):
        return {"r": "a", "d": "b"}.get("".join({word[at] for word in text.split()}), "c")

    return lambda texts: list(map(answer, texts))

first, last = by_letter(0), by_letter(-1)

def length(texts):
    return ["a" if len(text) < 25 else "b" for text in texts]
"""
WORDS = {"a": ["rather", "repair", "runner"], "b": ["delivered", "disturbed", "demanded"]}


def test_each_model_gets_its_own_weakness(tmp_path):
    draw = random.Random(0)
    rows = [{"text": " ".join(draw.choices(WORDS[k], k=3)), "label": k} for k in "ab" * 300]
    (tmp_path / "test.json").write_text(json.dumps([*rows, {"text": "hello", "label": "c"}]))
    (tmp_path / "bots.py").write_text(BOTS)
    models = [{"name": name, "python": f"bots.py:{name}"} for name in ("first", "last", "length")]
    dataset = {"name": "messages", "task": "classification", "test": "test.json"}
    job = {"noise": {"levels": [0, 5]}, "benchmarks": [{"dataset": dataset, "models": models}]}
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))

    why = Page(run_here(tmp_path / "job.yaml", tmp_path / "store")).text("why")
    assert "Typos broke 0% of the right answers of length" in why
    assert "For first, most harm comes from typos in the first letter." in why
    assert "For last, most harm comes from typos in the last letter." in why
    assert "For length" not in why
    assert why.count("By place in the word") == 1
