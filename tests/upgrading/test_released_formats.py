"""A store that an earlier release wrote opens whole. Never write these fixtures again."""

import json
import shutil
from pathlib import Path

import pytest

import raybench
from raybench._store import Pins, Purpose, Store
from raybench._study.older_stores import as_upgraded, upgrade_if_older
from tests.studies import DATA, succeed

pytestmark = pytest.mark.long


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "copy")


def test_its_results_are_those_that_its_own_release_printed(released):
    rows = raybench.load_results(released / "job.yaml", released / "store")
    printed = json.loads((released / "results.json").read_text())
    assert len(rows) == len(printed)
    for row, old in zip(rows, printed, strict=True):
        assert {key: row[key] for key in old} == pytest.approx(old)


def test_it_gives_a_report(released):
    succeed("report", "job.yaml", "--store", "store", "-o", "report.html", cwd=released)
    page = (released / "report.html").read_text()
    assert all(
        name in page for name in ("intents", "similarity", "entities", "questions", "adverts")
    )
    assert page.count("<svg") >= 5


def test_its_job_resumes_with_nothing_to_do(released):
    shutil.copytree(DATA, released, dirs_exist_ok=True)
    before = sorted(released.glob("store/fits/**/*"))
    done = succeed("run", "job.yaml", "--store", "store", cwd=released)
    assert "All 5 fits are done already." in done.stderr
    assert sorted(released.glob("store/fits/**/*")) == before


def test_its_results_outlive_its_pins(released):
    rows = raybench.load_results(released / "job.yaml", released / "store")
    shutil.rmtree(released / "store" / "pins")
    assert raybench.load_results(released / "job.yaml", released / "store") == rows != []


@pytest.mark.parametrize(
    ("outputs", "heads"), [(["joy", "anger"], ["multilabel"]), (["LABEL_0", "LABEL_1"], [])]
)
def test_its_pin_of_a_multi_label_model_has_a_head_before_and_after_the_upgrade(
    released, outputs, heads
):
    path = released / "store" / "pins" / "model-991da3f22e544eab398d.json"
    pin = json.loads(path.read_text())
    pin["facts"]["outputs"] = outputs
    path.write_text(json.dumps(pin))
    expected = pin["facts"] | {"trained_heads": heads}
    store = Store(released / "store")
    assert Pins(as_upgraded(store), "job", Purpose.READ).get(path.stem) == expected
    upgrade_if_older(store.for_writing())
    assert Pins(store, "job", Purpose.RUN).get(path.stem) == expected
