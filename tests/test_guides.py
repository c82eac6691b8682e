"""Each guide works in an empty folder, as a reader would follow it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.studies import ROOT

pytestmark = pytest.mark.long

#: The cluster's guide starts from a checkout, and tests/cluster follows it.
GUIDES = sorted(set(ROOT.glob("docs/guides/*.md")) - {ROOT / "docs/guides/cluster.md"})
#: The commands that only prepare files.
QUICK = ("raybench demo --copy-to", "raybench noise", "raybench estimate")


def blocks(guide):
    """Each block's language and code, and the file that its first line says to save it as."""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", guide.read_text(), re.M | re.S):
        named = re.match(r"# (\S+\.(?:yaml|py))\n", code)
        yield language, code, named and named[1]


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        text=True,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
    print(f"$ {script}{done.stdout}{done.stderr}")
    return done.stdout


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_its_first_command_gives_the_data_and_its_jobs_can_be_planned(guide, tmp_path):
    assert next(blocks(guide))[1].startswith("raybench demo --copy-to .")
    for language, code, file in blocks(guide):
        if file:
            (tmp_path / file).write_text(code)
        if file and language == "yaml":
            assert re.search(
                r"0 done, 0 failed, [1-9] to do", shell(f"raybench plan {file}", tmp_path)
            )
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith(QUICK):
                shell(line, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_every_step_runs(guide, tmp_path):
    for language, code, file in blocks(guide):
        if file:
            (tmp_path / file).write_text(code)
        elif language == "sh":
            shell(code, tmp_path)
        elif language == "python":
            shell(f"python - <<'END'\n{code}END\n", tmp_path)
