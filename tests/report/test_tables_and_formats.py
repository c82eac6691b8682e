import csv
import io
import re

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from raybench._job import Job
from raybench._report.formats import as_csv, as_latex, as_markdown
from raybench._report.table import Entry, Row, Table
from raybench._report.tables import print_tables, score_tables
from tests.made_up_store import MadeUp, job_of


def printed(results, **options):
    console = Console(file=io.StringIO(), color_system=None, **options)
    print_tables(results, console)
    return console.file.getvalue()


def table_of(name):
    return Table(name, "F1", ["model", "0"], [Row(name, [Entry("0.900", ("0.850", "0.950"))])])


def test_a_cell_is_a_mean_or_says_why_it_is_not(tmp_path):
    def state(cell):
        return {(10, 1): "failed", (20, 1): "missing"}.get((cell.test_level, cell.seed), "done")

    def answers(cell, gold):
        return [1.0] * len(gold) if cell.test_level == 5 else [g * (-1) ** cell.seed for g in gold]

    job = job_of("regression", ["m"], seeds=[0, 1], noise={"levels": [0, 5, 10, 20]})
    results = MadeUp(state=state, answers=answers).results(job, tmp_path)
    [table] = score_tables(results)
    assert table.lines()[1] == ["m", "0.000 †", "undefined †", "failed", "missing"]
    assert "† A fit behind this figure barely learned" in printed(results)


def test_the_papers_figures_stand_under_ours(tmp_path):
    noise = {"per": "letters", "levels": [0, 7, 25]}
    job = Job(benchmarks={"dataset": "billsum", "models": "bart-base"}, noise=noise)
    [table] = score_tables(MadeUp(5).results(job, tmp_path))
    assert table.lines()[2] == ["paper", "0.578", "", "0.514"]


@pytest.mark.parametrize("is_terminal", [True, False])
@pytest.mark.parametrize("width", [10, 30, 80])
def test_no_number_is_cut_short(tmp_path, width, is_terminal):
    job = job_of(models=["a-long-name/" * 8], noise={"levels": list(range(14))})
    results = MadeUp(8).results(job, tmp_path)
    text = printed(results, width=width, force_terminal=is_terminal)
    assert re.findall(r"\d\.\d+", text) == [f"{result.value:.3f}" for result in results.all]
    if is_terminal and width > 10:
        assert max(map(len, text.splitlines())) <= width


def test_a_name_cannot_steer_the_terminal(tmp_path):
    name = "[red]x[/]\x1b[2J:smile:\n"
    results = MadeUp(8).results(job_of(models=[name], dataset=name), tmp_path)
    assert printed(results).count(r"[red]x[/]\x1b[2J:smile:\n") == 2


def test_csv_holds_no_formula():
    rows = [{"model": name, "value": -0.5} for name in ("=1+1", "@x", " +x", "-x", 'a,"b"')]
    _, *read = csv.reader(io.StringIO(as_csv(rows, ["model", "value", "low"])))
    assert [row[0] for row in read] == ["'=1+1", "'@x", "' +x", "'-x", 'a,"b"']
    assert read[0][1:] == ["-0.5", ""]


def test_markdown_renders_a_name_as_it_is_written():
    name = r"a|b \| *c* _d_ `e` ![f](http://g) <script>h</script> &amp; ~~i~~ #"
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(as_markdown([table_of(name)]))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    texts = [child.content for child in inline]
    assert texts == [name, "F1.", "model", "0", name, "0.900 [0.850, 0.950]"]


def test_latex_runs_no_command_in_a_name():
    text = as_latex([table_of(r"[1]\input{x} 5% a_b & $c$ --d")])
    row = r"{[}1{]}\textbackslash{}input\{x\} 5\% a\_b \& \$c\$ -{}-d & 0.900 {[}0.850, 0.950{]} \\"
    assert row in text.splitlines()
    assert r"\input" not in text
