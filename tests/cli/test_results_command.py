import csv
import io
import json
import subprocess
import sys

import pytest

from tests.made_up_store import Workspace

COLUMNS = (
    "dataset,model,noise,protocol,defense,train_level,test_level,seed,metric,value,n,"
    "realised_level,token_ratio,truncated_share"
)


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("done")).fill()


def test_json_and_csv_hold_the_same_rows(done):
    rows = json.loads(done.invoke("results --format json").stdout)
    text = done.invoke("results --format csv").stdout
    assert text.splitlines()[0] == COLUMNS
    assert list(csv.DictReader(io.StringIO(text))) == [
        {name: str(value) for name, value in row.items()} for row in rows
    ]
    accuracies = [row["value"] for row in rows if row["metric"] == "accuracy"]
    assert accuracies == [0.9, 0.88, 0.93, 0.7]


@pytest.mark.parametrize(
    ("format", "line"),
    [
        ("table", "fragile 0.930 0.700"),
        ("markdown", "| fragile | 0.930 | 0.700 |"),
        ("latex", r"fragile & \textbf{0.930} & 0.700 \\"),
    ],
)
def test_tables_for_people(done, format, line):
    result = done.invoke(f"results --format {format}")
    assert line.split() in map(str.split, result.stdout.splitlines())
    assert (result.exit_code, result.stderr) == (0, "")


def test_the_summary_has_intervals_and_marks_what_is_interpolated(done):
    text = done.invoke("results --summary").stdout
    assert all(words in text for words in ("0.230 [", "~4.0 [", ">10", "from one seed"))
    rows = json.loads(done.invoke("results --summary --format json").stdout)
    fragile = [row for row in rows if row["model"] == "fragile"]
    assert [(row["figure"], row["test_level"], row["interpolated"]) for row in fragile] == [
        ("score", 0, False),
        ("score", 10, False),
        ("drop", 10, False),
        ("mean_score", None, False),
        ("level_10_percent_lost", None, True),
    ]
    assert all(row["low"] < row["value"] < row["high"] for row in fragile)


def test_a_ranking_where_the_curves_cross(done):
    text = done.invoke("results --at 1.4").stdout
    assert "too close to call" in text
    assert "interpolated between levels 0 and 10" in text
    first, second = json.loads(done.invoke("results --at 10 --format json").stdout)
    assert (first["model"], first["rank"], first["gap"]) == ("steady", 1, None)
    assert (second["verdict"], second["gap"]) == ("behind", pytest.approx(0.18))


def test_what_there_is_is_printed_before_exit_1(tmp_path):
    partial = Workspace(tmp_path).fill(fragile="failed")
    result = partial.invoke("results --format json")
    assert {row["model"] for row in json.loads(result.stdout)} == {"steady"}
    assert "2 of 4 results failed" in result.stderr
    assert result.exit_code == 1


@pytest.mark.parametrize("options", ["", "--summary --at 5", "--summary --at 5 --format csv"])
def test_a_store_that_does_not_exist_is_not_made(tmp_path, options):
    result = Workspace(tmp_path).invoke(f"results {options}")
    assert "missing" in result.stdout
    assert "There is no store" in result.stderr
    assert result.exit_code == 1
    assert not (tmp_path / "store").exists()


def test_reading_results_needs_neither_torch_nor_ray(tmp_path):
    Workspace(tmp_path, checks=[{"level": 10, "min_score": 0.5}]).fill()
    script = """
import sys
from raybench._cli import app
for line in ("results --summary", "report -o page.html", "check"):
    assert not app([*line.split(), "job.yaml", "--store", "store"], standalone_mode=False)
assert not {"torch", "ray", "transformers", "mlflow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)


def test_a_level_also_compares_the_remedies_where_the_job_has_any(done, tmp_path):
    assert "baseline" not in done.invoke("results --at 10").stdout
    defended = Workspace(tmp_path, defenses=["none", "spellcheck"]).fill()
    lines = defended.invoke("results --at 10 --format markdown").stdout.splitlines()
    baselines = [line.split("|")[2].split()[0] for line in lines if "baseline" in line]
    assert baselines == ["0.880", "0.700"]
