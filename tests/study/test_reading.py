"""Reading a job's results: from any checkout, from a read-only store, and never stale."""

import json
import shutil

import pytest
from typer.testing import CliRunner

import raybench
from raybench._cli import app
from raybench._report.cautions import cautions
from raybench._store import Store
from raybench._study.reading import read_results
from tests.studies import INTENTS, ROOT, run_here, write_job

LAYOUT = ROOT / "raybench" / "_noise" / "layouts" / "qwerty.txt"
NOISE = [
    {"layout": "layout.txt", "levels": [0, 10]},
    {"kind": "misspelling", "words": "words.txt", "levels": [0, 10]},
]


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_bert):
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(tiny_bert, folder / "model")
    shutil.copy(LAYOUT, folder / "layout.txt")
    (folder / "words.txt").write_text("teh->the\nwat->what\n")
    shutil.copy(INTENTS["train"], folder / "train.csv")
    # The test file spells its labels otherwise, which the training file settles.
    header, rows = (ROOT / INTENTS["test"]).read_text().split("\n", 1)
    (folder / "test.csv").write_text(f"{header}\n{rows.replace('ask_pay', 'ASK_PAY')}")
    dataset = INTENTS | {"train": "train.csv", "test": "test.csv"}
    checks = [{"level": 10, "min_score": 0}]
    # Enough to learn, since a model with one answer fails every check.
    training = {"epochs": 20, "learning_rate": 3e-3, "batch_size": 8, "precision": "fp32"}
    keys = {"noise": NOISE, "protocols": ["clean"], "checks": checks, "training": training}
    job = write_job(folder, "model", dataset=dataset, **keys)
    return folder, run_here(job, folder / "store").rows()


@pytest.fixture
def project(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "project")


def rows(project):
    return raybench.load_results(project / "job.yaml", project / "store")


def check(project):
    arguments = ["check", str(project / "job.yaml"), "--store", str(project / "store")]
    return CliRunner().invoke(app, arguments).exit_code


def remove(project, names):
    for path in (project / name for name in names.split()):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize("pins", ["", "store/pins"])
@pytest.mark.parametrize(
    "absent", ["", "train.csv", "test.csv", "train.csv test.csv model layout.txt words.txt"]
)
def test_absent_files_and_pins_lose_no_result(finished, project, absent, pins):
    remove(project, f"{absent} {pins}")
    assert rows(project) == finished[1]
    # The gate passes only what it knows to be of this data.
    assert check(project) == int(".csv" in absent)


@pytest.mark.parametrize("pins", ["", "store/pins"])
@pytest.mark.parametrize(
    ("edited", "absent"), [("train.csv", "test.csv"), ("test.csv", "train.csv")]
)
def test_an_edited_file_is_noticed_while_the_other_is_absent(project, edited, absent, pins):
    remove(project, f"{absent} {pins}")
    with (project / edited).open("a") as file:
        file.write("one more,ask_pay\n")
    assert rows(project) == []
    assert check(project) == 1


@pytest.mark.parametrize(("name", "content"), [("layout.txt", "q q w"), ("words.txt", "")])
def test_noise_that_has_become_invalid_does_not_pass_on_old_results(project, name, content):
    (project / name).write_text(content)
    with pytest.raises(raybench.InputError, match=name):
        rows(project)
    assert check(project) != 0


def test_reading_writes_nothing_even_where_scores_are_missing(finished, project):
    for scores in list(project.glob("store/fits/*/*/predictions/*/*/scores")):
        shutil.rmtree(scores)
    before = sorted(project.rglob("*"))
    assert rows(project) == finished[1]
    assert check(project) == 0
    report = ["report", str(project / "job.yaml"), "--store", str(project / "store")]
    assert CliRunner().invoke(app, [*report, "-o", str(project.parent / "r.html")]).exit_code == 0
    assert sorted(project.rglob("*")) == before


def test_results_that_a_later_version_corrects_say_so(finished, project):
    """The saved plan is given another fit key, as if an earlier release had made it."""
    [fit] = Store(project / "store").plans()[0]["fits"]
    [plan] = project.glob("store/plans/*.json")
    saved = json.loads(plan.read_text().replace(fit, "earlier"))
    del saved["crc32"]
    plan.write_text(json.dumps(saved))
    (project / "store" / "fits" / fit).rename(project / "store" / "fits" / "earlier")
    results = read_results(raybench.Job.from_yaml(project / "job.yaml"), project / "store")
    assert results.rows() == finished[1]
    assert "tiny on intents are outdated" in cautions(results)[0]
    assert json.loads(plan.read_text())["fits"].keys() == {"earlier"}
