"""The report says only what is so."""

import re

from raybench._report.formats import as_latex
from raybench._report.page import html_report
from raybench._report.tables import score_tables
from raybench._report.verdict import verdicts
from tests.made_up_store import MadeUp, job_of, scripted


def verdict(results, at=None):
    [found] = verdicts(results, at)
    return found


def test_a_level_between_two_fits_names_neither_and_level_0_is_another_fit(tmp_path):
    results = MadeUp(200).results(job_of(), tmp_path)
    assert "(trained at level 10) has" in str(verdict(results, 10))
    between = str(verdict(results, 7))
    assert "trained at level 7" not in between
    assert "below its clean score" not in between
    assert "below its score when trained and tested on clean text" in between


def test_a_model_does_not_lead_a_rival_that_is_missing(tmp_path):
    made_up = MadeUp(200, state=lambda cell: "done" if cell.model == "big" else "missing")
    found = verdict(made_up.results(job_of(), tmp_path))
    assert found.headline == "Only big has a score so far"
    assert found.decision.ranking.is_unopposed


def test_a_job_with_only_level_0_names_no_kind_of_typo(tmp_path):
    results = MadeUp().results(job_of(noise={"levels": [0]}), tmp_path)
    assert "keyboard typos" not in html_report(results)
    assert score_tables(results)[0].title == "tickets: no typos, trained at the level tested"


def test_latex_tables_have_distinct_labels_and_the_best_scores_in_bold(tmp_path):
    shares = {("big", 0): 1, ("big", 10): 0.5, ("small", 0): 0.5, ("small", 10): 1}
    results = MadeUp(answers=scripted(shares)).results(job_of(noise={"levels": [0, 10]}), tmp_path)
    latex = as_latex(score_tables(results) * 2)
    assert re.search(r"big & \\textbf\{1\.000\} & 0\.\d+ ", latex)
    assert re.search(r"small & 0\.\d+ & \\textbf\{1\.000\} ", latex)
    assert len(set(re.findall(r"\\label\{(tab:[a-z0-9:-]+)\}", latex))) == 2
