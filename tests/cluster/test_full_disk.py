import json
import os
import subprocess
import sys

import pytest

from tests.studies import write_job

pytestmark = pytest.mark.cluster

# The disk exists only inside its namespace, so all the steps are one script.
STEPS = """
"$0" -m raybench run job.yaml --store disk/store 2>first.log; echo $? >first.status
ls -d disk/store/fits/*/*/manifest.json >before
mount -o remount,size=100m disk
"$0" -m raybench run job.yaml --store disk/store 2>second.log; echo $? >second.status
ls -d disk/store/fits/*/*/manifest.json >after
"$0" -m raybench results job.yaml --store disk/store --format json >rows.json
"""


@pytest.mark.parametrize("holds_mlflow", [False, True])
def test_a_full_disk_fails_clearly_and_the_next_run_goes_on(
    tmp_path, tiny_bert, private_mount, holds_mlflow
):
    (tmp_path / "disk").mkdir()
    write_job(tmp_path, tiny_bert, levels=[0, 10, 20])
    one_model = sum(path.stat().st_size for path in tiny_bert.iterdir())
    wrapper = private_mount(tmp_path / "disk", str(int(2.6 * one_model)))
    elsewhere = {} if holds_mlflow else {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db"}
    script = [*wrapper, "sh", "-c", STEPS, sys.executable]
    subprocess.run(script, cwd=tmp_path, env=os.environ | elsewhere, timeout=900)

    def read(name):
        return (tmp_path / name).read_text()

    assert read("first.status") == "1\n"
    assert "disk is full" in read("first.log")
    assert "cut off" not in read("first.log")
    assert "Traceback" not in read("first.log")
    assert read("second.status") == "0\n", read("second.log")
    before, after = set(read("before").split()), set(read("after").split())
    # MLflow's database alone is larger than this disk, and may fill it before any fit ends.
    assert before or holds_mlflow
    assert before < after
    assert len(after) == 3
    assert {row["test_level"] for row in json.loads(read("rows.json"))} == {0, 10, 20}
