import io
import re
from html.parser import HTMLParser

import numpy as np
import pytest
import yaml
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from raybench._job import Job
from raybench._report.charts import COLOURS
from raybench._report.page import html_report
from raybench._report.plot import curves_image
from raybench._systems.encoder.heads import HEADS
from tests.made_up_store import MadeUp, job_of


class Page(HTMLParser):
    """Each element's tag and attributes, and the text of each section."""

    def __init__(self, results, at=None):
        super().__init__()
        self.elements, self.sections, self._section = [], {"head": ""}, "head"
        self.feed(html_report(results, at))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag == "section":
            self._section = dict(attributes)["id"]
            self.sections[self._section] = ""

    def handle_data(self, data):
        self.sections[self._section] += data

    def text(self, section):
        return " ".join(self.sections[section].split())

    def count(self, tag, **attributes):
        return sum(t == tag and attributes.items() <= a.items() for t, a in self.elements)


@pytest.mark.parametrize("task", HEADS)
def test_every_task_gets_a_chart_its_scores_and_marked_examples(tmp_path, task):
    results = MadeUp(100).results(job_of(task, protocols="clean"), tmp_path)
    page = Page(results, at=20)
    assert page.count("div", role="img") == 1
    assert all(f"{result.value:.3f}" in page.text("scores") for result in results.all)
    assert page.count("div", **{"class": "example"}) == 4
    assert page.count("mark") > 4
    assert "95% intervals from one seed" in page.text("verdict")


def test_a_full_study_has_every_section_in_order_and_fetches_nothing(tmp_path):
    job = Job(
        benchmarks={"dataset": "conll2003", "models": "bert"},
        noise={"per": "letters", "levels": [0, 10]},
        protocols=["matched", "clean", "matrix"],
        defenses=["none", "spellcheck"],
    )
    page = Page(MadeUp().results(job, tmp_path))
    order = "head verdict curves defences why classes examples scores tokens paper reproduce"
    assert list(page.sections) == order.split()
    assert page.count("table", **{"class": "heat"}) == 2
    assert "Not like for like" in page.text("paper")
    links = [v for _, a in page.elements for k, v in a.items() if k.endswith(("href", "src"))]
    ids = [attributes["id"] for _, attributes in page.elements if "id" in attributes]
    assert len(ids) == len(set(ids))
    assert set(links) <= {"data:,", *(f"#{name}" for name in ids)}
    assert not re.search(r"url\(|@import", page.sections["head"])


def test_users_text_stays_text(tmp_path):
    job_name, dataset, model, text, first, second = (
        f'"></title></pre><script>{what}()</script>'
        for what in ("job", "data", "model", "text", "yes", "no")
    )
    job = job_of(models=[model], dataset=dataset, name=job_name, protocols=["clean", "matrix"])
    page = Page(MadeUp(200, labels=(first, second), prefix=text).results(job, tmp_path))
    assert page.count("script") == 0
    assert page.text("head").count(job_name) == 2
    assert all(name in page.text("curves") for name in (dataset, model))
    assert all(label in page.text("classes") for label in (first, second))
    assert text in page.text("examples")


def test_unfinished_cells_are_shown_as_such(tmp_path):
    def state(cell):
        return {"big": "failed", "small": "missing"}[cell.model] if cell.test_level else "done"

    job = job_of(protocols=["matched", "mixed", "matrix"])
    page = Page(MadeUp(state=state).results(job, tmp_path))
    assert "No verdict yet" in page.text("verdict")
    assert "The loss is not finite" in page.text("verdict")
    assert all(page.count("td", **{"class": state}) for state in ("failed", "missing"))


def test_a_system_with_no_tokenizer_has_no_token_rows(tmp_path):
    functions = {"small"}

    def record(cell):
        return {"token_ratio": None, "truncated_share": None} if cell.model in functions else {}

    page = Page(MadeUp(record=record).results(job_of(), tmp_path))
    tokens = page.text("tokens")
    assert "edits per 100 characters 0.0 10.0 20.0" in tokens
    assert {model for model in ("big", "small") if model not in tokens} == functions
    assert "done" not in tokens
    assert "truncation" not in page.text("verdict")


def test_a_job_of_one_level_gets_a_report(tmp_path):
    results = MadeUp().results(job_of(models=["m"], noise={"levels": [0]}), tmp_path)
    assert f"m (trained on clean text) scores {results.all[0].value:.3f}" in Page(results).text(
        "verdict"
    )


def test_the_job_on_the_page_is_the_job_that_ran(tmp_path):
    job = job_of(seeds=[3], training={"learning_rate": 1e-5}, noise={"levels": [0, 2.5]})
    shown = re.search(
        r"Job(name:.*?)\n\s*Data", Page(MadeUp().results(job, tmp_path)).sections["reproduce"], re.S
    )
    assert Job(**yaml.safe_load(shown[1])).model_dump() == job.model_dump()


def test_the_same_results_give_the_same_page(tmp_path):
    results = MadeUp().results(job_of(), tmp_path)
    assert html_report(results) == html_report(results)


def test_the_plot_draws_each_model_whatever_its_name(tmp_path):
    job = job_of(models=[r"$\broken{$", "_模型"], dataset="$^$")
    pixels = imread(io.BytesIO(curves_image(MadeUp().results(job, tmp_path), "png")))[..., :3]
    drawn = [np.isclose(pixels, to_rgb(colour), atol=0.01).all(axis=2).sum() for colour in COLOURS]
    assert min(drawn[:2]) > 1000
    assert drawn[2] == 0
