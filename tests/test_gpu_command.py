"""The one command for a GPU runs small on a CPU, with no library that a bare GPU machine lacks."""

import json
import os
import subprocess
import sys

import pytest

from tests.studies import ROOT

pytestmark = pytest.mark.long

ABSENT = ["ray", "mlflow", "pydantic", "hypothesis", "sentence_transformers", "datasets", "sklearn"]
ABSENT += ["scipy", "rapidfuzz", "tenacity", "boto3", "jmespath", "wordfreq", "seqscore"]


def test_it_writes_every_figure_into_one_file(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys\nsys.modules |= dict.fromkeys({ABSENT})"
    )
    variables = {"PYTHONPATH": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "benchmarks.gpu", "--tiny", "-o", tmp_path / "gpu.json"]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads((tmp_path / "gpu.json").read_text())
    assert [len(found[part]) for part in ("tests", "training", "prediction")] == [2, 3, 3]
    assert "deselected" not in str(found["tests"])
    assert len({(step["model"], step["text"]) for step in found["steps"]}) == 16
    for step in found["steps"]:
        assert step["waits"] == 0, step
        assert step["graphs"] == step["shapes"] <= 8, step
        assert step["real_share"] >= 0.8, step
    assert list(found["fits_an_hour"]) == ["1", "2", "4"]
    assert found["paper_hours"]["all"] > found["paper_hours"]["billsum"] > 0
    assert found["embedding"]["least cosine"] == pytest.approx(1, abs=1e-2)
    assert found["generation"]["same replies"] >= 0.8
