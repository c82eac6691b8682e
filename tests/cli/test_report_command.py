import json

import pytest

from raybench._errors import InputError
from tests.made_up_store import Workspace


def test_the_verdict_is_for_the_level_asked_for(tmp_path):
    page = tmp_path / "new/report.html"
    result = Workspace(tmp_path).fill().invoke(f"report -o {page} --at 7.5")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Choose steady" in page.read_text("utf-8")
    assert "Level 7.5 was not tested" in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "opening"), [("r.pdf", b"%PDF"), ("r.svg", b"<?xml"), ("r.PNG", b"\x89PNG")]
)
def test_the_curves_are_a_figure_of_the_kind_that_its_name_says(tmp_path, name, opening):
    assert Workspace(tmp_path).fill().invoke(f"report -o {tmp_path / name}").exit_code == 0
    assert (tmp_path / name).read_bytes().startswith(opening)


def test_the_page_is_written_before_exit_1(tmp_path):
    result = Workspace(tmp_path).invoke(f"report -o {tmp_path}/report.html")
    assert result.exit_code == 1
    assert "No verdict yet" in (tmp_path / "report.html").read_text("utf-8")


def test_a_report_with_no_results_replaces_no_other(tmp_path):
    (page := tmp_path / "report.html").write_text("a good report")
    assert Workspace(tmp_path).invoke(f"report -o {page}").exit_code == 1
    assert page.read_text() == "a good report"


def test_a_store_with_only_the_documented_conditions_gives_a_report(tmp_path):
    workspace = Workspace(tmp_path).fill()
    for path in tmp_path.glob("store/fits/*/*/predictions/*/*/manifest.json"):
        manifest = json.loads(path.read_text())
        del manifest["record"]["delivered"], manifest["record"]["coverage"]
        del manifest["crc32"]
        path.write_text(json.dumps(manifest))
    assert workspace.invoke(f"report -o {tmp_path}/report.html").exit_code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o {}/job.yaml", "would replace a file that is no page"),
        ("-o {}/report.docx", "no kind of file that raybench writes"),
        ("-o {}", "Cannot write"),
        ("-o {}/report.html --at 50", "outside the job's levels"),
    ],
)
def test_bad_options_are_refused_and_lose_nothing(tmp_path, options, message):
    workspace = Workspace(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        workspace.invoke(f"report {options.format(tmp_path)}")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
