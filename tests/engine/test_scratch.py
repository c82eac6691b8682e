"""A run's folder on a node lasts while any of its processes does, and not for good."""

import os
import subprocess
import sys
import tempfile

from raybench._engine.scratch import remove_scratch, scratch_folder

HOLD = "from raybench._engine.scratch import *; print(scratch_folder('raybench-other')); input()"


def test_the_next_run_removes_only_what_a_dead_one_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "raybench-store").mkdir()
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", HOLD], env=variables, **pipes) as other:
        other.stdout.readline()
        scratch_folder("raybench-first")
        remove_scratch("raybench-first")
        assert {path.name for path in tmp_path.iterdir()} == {"raybench-other", "raybench-store"}
        other.kill()
    scratch_folder("raybench-second")
    assert {path.name for path in tmp_path.iterdir()} == {"raybench-second", "raybench-store"}
