"""What people see at the links that `raybench ui` prints, in Chromium on a small laptop."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.made_up_store import MadeUp, job_of
from tests.studies import finish, start, wait_until
from tests.tracking.conftest import add_weights

pytestmark = pytest.mark.long

MODELS = ["all-MiniLM-L6-v2", "all-MiniLM-L12-v2", "paraphrase-multilingual-MiniLM-L12-v2"]
PATIENCE_MS = 90_000

#: Whether the whole of an element is on the screen, with nothing over it or clipping it.
IS_IN_VIEW = """element => {
  const {left, right, top, bottom} = element.getBoundingClientRect();
  const corners = [[left + 1, top + 1], [right - 1, bottom - 1]];
  const uncovered = corners.every(([x, y]) => element.contains(document.elementFromPoint(x, y)));
  return uncovered && element.scrollWidth <= element.clientWidth + 1;
}"""


def assert_in_view(element):
    """The page takes a moment to settle."""
    wait_until(lambda: element.evaluate(IS_IN_VIEW), timeout=30)


@pytest.fixture(scope="module")
def links(tmp_path_factory, empty_database):
    """To the curves and to the table."""
    shutil.copy(empty_database, store := tmp_path_factory.mktemp("store"))
    models = [f"sentence-transformers/{name}" for name in MODELS]
    add_weights(store)
    MadeUp().results(job_of(models=models, name="study"), store)
    ui = start("ui", "--store", store)
    try:
        yield [ui.stdout.readline().removeprefix("study: ").strip() for _ in range(2)]
    finally:
        ui.terminate()
        finish(ui)


@pytest.fixture
def page(browser):
    """With MLflow's assistant closed, which takes a quarter of the window on a first visit."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.context.add_init_script(
        "localStorage['mlflow.assistant.fab.autoOpenedOnFirstLoad_v1'] = true"
    )
    page.set_default_timeout(PATIENCE_MS)
    yield page
    page.close()


def assert_curves_in_view(page):
    chart = page.locator(".js-plotly-plot").first
    # Each line has a faint copy, which shows when the line is smoothed.
    lines = chart.locator(".scatterlayer .js-line[style*='stroke-opacity: 1;']")
    expect(lines).to_have_count(len(MODELS), timeout=PATIENCE_MS)
    assert_in_view(chart)
    assert all(line.bounding_box()["width"] > 450 for line in lines.all())
    assert len({line.evaluate("line => line.style.stroke") for line in lines.all()}) == len(MODELS)
    for model in MODELS:
        assert_in_view(page.get_by_text(f"{model} (Curves/macro F1 by level)").first)


def test_the_first_link_shows_the_curves_also_after_a_reload_or_a_visit_to_a_run(page, links):
    page.goto(links[0])
    assert_curves_in_view(page)
    page.reload()
    assert_curves_in_view(page)
    page.get_by_role("link", name=MODELS[0], exact=True).click()
    expect(page.get_by_role("tab", name="Artifacts")).to_be_visible(timeout=PATIENCE_MS)
    page.go_back()
    assert_curves_in_view(page)


def test_comparing_curves_starts_with_their_average_and_each_level(page, links):
    page.goto(links[0])
    page.get_by_role("link", name="Comparing 3 Runs").click()
    expect(page.locator(".js-plotly-plot").first).to_contain_text("Average", timeout=PATIENCE_MS)
    first = "Metrics Show diff only Average macro F1 Curves/macro F1 by level Level 00 macro F1"
    assert first in " ".join(page.inner_text("body").split())


def test_the_curves_are_two_clicks_from_the_home_page(page, links):
    page.goto(links[0].partition("#")[0])
    page.get_by_role("link", name="study").click()
    with page.expect_popup() as opened:
        page.get_by_role("link", name="tickets").click()
    assert_curves_in_view(opened.value)


def test_the_table_has_scores_and_a_fits_model_can_be_registered(page, links):
    page.goto(links[1])
    assert_in_view(page.get_by_text("Average macro F1").first)
    fit = f"keyboard 20 · {MODELS[2]} · seed 0 · tickets"
    page.get_by_role("link", name=fit).first.click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("scores.json").first.click()
    expect(page.get_by_role("columnheader", name="accuracy")).to_be_visible(timeout=PATIENCE_MS)
    page.get_by_role("tab", name="Overview").click()
    with page.expect_popup() as opened:
        page.get_by_role("link", name=fit).first.click()
    (page := opened.value).set_default_timeout(PATIENCE_MS)
    page.get_by_role("button", name="Register model").click()
    page.get_by_role("dialog").get_by_role("combobox").click()
    page.get_by_text("Create New Model", exact=True).click()
    page.get_by_placeholder("Input a model name").fill("intents")
    page.get_by_role("dialog").get_by_role("button", name="Register").click()
    expect(page.get_by_role("link", name="intents").first).to_be_visible(timeout=PATIENCE_MS)


def test_the_second_link_lists_the_fits_too_and_leads_to_a_report_whose_links_work(page, links):
    page.goto(links[1])
    fit = page.get_by_role("link", name=f"keyboard 20 · {MODELS[2]} · seed 0 · tickets")
    assert_in_view(fit)
    page.get_by_role("link", name=MODELS[0], exact=True).click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("report.html").first.click()
    report = page.frame_locator("iframe")
    report.get_by_role("link", name="Reproduce").click()
    expect(report.get_by_role("heading", name="To reproduce this")).to_be_in_viewport()
