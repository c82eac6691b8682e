"""`run`, `plan` and `ui` as a user meets them, with a Ray of their own."""

import compileall
import json
import os
import re
import shutil
import signal
import urllib.request
from contextlib import suppress

import psutil
import pytest

from raybench._store import Store
from tests.studies import (
    DATA,
    INTENTS,
    ROOT,
    command,
    finish,
    manifests,
    rows_of,
    start,
    succeed,
    wait_until,
    write_job,
)

IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def imported(done):
    return set(re.findall(r"^import time:.*\| +(\w+)$", done.stderr, re.MULTILINE))


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture(scope="module")
def project(tmp_path_factory, tiny_bert):
    """A folder with a job, its data and its model, in which the job has been run."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(tiny_bert, folder / "model")
    for split in "train", "test":
        shutil.copy(INTENTS[split], folder / f"{split}.csv")
    dataset = INTENTS | {"name": "../[red]x", "train": "train.csv", "test": "test.csv"}
    write_job(folder, "model", dataset=dataset, name="../../escaped")
    return folder, succeed("run", "job.yaml", cwd=folder)


def test_a_run_prints_its_table_and_says_where_to_look(project):
    folder, done = project
    assert re.search(r"^tiny +0\.\d{3}( †)? +0\.\d{3}", done.stdout, re.MULTILINE)
    assert "../[red]x" in done.stdout
    assert "2/2 fits" in done.stderr
    assert not re.search(r"Traceback|INFO|WARNING|\r", done.stderr)
    assert f"raybench ui --store {folder}/raybench-store" in done.stderr
    [plot] = folder.glob("raybench-store/reports/*/curves.png")
    assert str(plot) in done.stderr
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert {path.name for path in folder.iterdir()} == {
        *("job.yaml", "model", "train.csv", "test.csv", "raybench-store")
    }


def test_a_run_with_nothing_to_do_needs_neither_ray_nor_torch(project):
    folder, first = project
    again = succeed("run", "job.yaml", cwd=folder, variables=IMPORTS)
    assert again.stdout == first.stdout
    assert "mlflow" in imported(again)
    assert not imported(again) & {"ray", "torch"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["results", "job.yaml", "--summary"],
        ["report", "job.yaml", "-o", "raybench-store/report.html"],
        ["plan", "job.yaml", "--store", "elsewhere"],
        ["noise", "test.csv", "--level", "5"],
    ],
)
def test_light_commands_import_neither_ray_nor_torch(project, arguments):
    modules = imported(succeed(*arguments, cwd=project[0], variables=IMPORTS))
    assert "typer" in modules
    assert not modules & {"ray", "torch", "mlflow"}


def test_results_need_only_the_job_file_and_the_store(project, tmp_path):
    folder, _ = project
    shutil.copy(folder / "job.yaml", tmp_path)
    rows = rows_of(tmp_path / "job.yaml", folder / "raybench-store")
    assert len(rows) == 4
    assert rows == rows_of(folder / "job.yaml", folder / "raybench-store")


@pytest.mark.parametrize(
    ("file", "addition"), [("test.csv", "hi,apply\n"), ("model/config.json", " ")]
)
def test_results_of_a_file_that_has_changed_are_missing(project, tmp_path, file, addition):
    folder = shutil.copytree(project[0], tmp_path / "copy")
    with (folder / file).open("a") as opened:
        opened.write(addition)
    done = command("results", "job.yaml", "--format", "json", cwd=folder)
    assert (done.returncode, json.loads(done.stdout)) == (1, [])


def test_plan_lists_what_is_done_and_what_is_not(project, tmp_path):
    folder = shutil.copytree(project[0], tmp_path / "copy")
    dataset = INTENTS | {"train": "train.csv", "test": "test.csv"}
    write_job(folder, "model", [0, 10, 20], dataset)
    assert succeed("plan", "job.yaml", cwd=folder).stdout.splitlines() == [
        "done    intents · tiny · clean · seed 0",
        "to do   intents · tiny · keyboard 10 · seed 0",
        "done    intents · tiny · keyboard 20 · seed 0",
        "3 fits: 2 done, 0 failed, 1 to do",
    ]


def test_the_paper_is_planned_with_no_network_and_no_data(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    done = succeed("plan", ROOT / "jobs" / "paper.yaml", cwd=tmp_path, variables=offline)
    assert done.stdout.endswith("138 fits: 0 done, 0 failed, 138 to do\n")
    assert not (tmp_path / "raybench-store").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dataset": INTENTS | {"test": str(DATA / "absent.csv")}}, "absent.csv"),
        ({"dataset": INTENTS | {"columns": {"label": "lable"}}}, "'lable'"),
        ({"seed": [1]}, "Did you mean 'seeds'?"),
        ({"model": "robreta"}, "Did you mean 'roberta'?"),
        ({"model": "nobody/nothing"}, "neither a folder nor a model"),
        ({"levels": [0, 101]}, "from 0 to 100"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(
    tmp_path, tiny_bert, change, message
):
    write_job(tmp_path, **{"model": tiny_bert} | change)
    done = command("run", "job.yaml", cwd=tmp_path, variables={"HF_HUB_OFFLINE": "1"})
    assert (done.returncode, done.stdout) == (2, "")
    # On a slow machine, a line may first say what is being read.
    *waiting, line = done.stderr.splitlines()
    assert all(line.startswith(("Reading", "Fetching")) for line in waiting)
    assert message in line
    assert not (tmp_path / "raybench-store").exists()


@pytest.mark.parametrize(("send", "how"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
@pytest.mark.long
def test_ray_listens_only_on_loopback_and_stopping_leaves_no_process(
    tmp_path, tiny_bert, send, how
):
    job = write_job(tmp_path, tiny_bert, training={"epochs": 10_000})
    store = Store(tmp_path / "store")
    driver = start("run", job, "--store", store, variables={"RAYBENCH_CHECKPOINT_SECONDS": "0"})
    try:
        wait_until(lambda: manifests(store, "checkpoints") or driver.poll() is not None)
        family = psutil.Process(driver.pid).children(recursive=True)
        pids = {driver.pid, *(process.pid for process in family)}
        sockets = [
            connection for connection in psutil.net_connections("tcp") if connection.pid in pids
        ]
    finally:
        send(driver.pid, how)
    done = finish(driver)
    assert done.returncode == 130
    assert not re.search("Traceback|SIGTERM|token", done.stderr), done.stderr
    addresses = {
        address.ip
        for connection in sockets
        for address in (connection.laddr, connection.raddr)
        if address
    }
    assert {address.removeprefix("::ffff:") for address in addresses} - {"::1"} == {"127.0.0.1"}
    wait_until(lambda: not any(map(is_running, family)), timeout=10)


@pytest.mark.long
def test_ui_rebuilds_the_mirror_and_serves_it(project, tmp_path):
    store = shutil.copytree(project[0] / "raybench-store", tmp_path / "store")
    (store / "mlflow.db").unlink()
    ui = start("ui", "--store", store)
    try:
        _curves, line = ui.stdout.readline(), ui.stdout.readline()
        server, experiment = re.search(r"(http://[\d.:]+)/#/experiments/(\d+)/runs", line).groups()
        family = psutil.Process(ui.pid).children(recursive=True)
        query = json.dumps({"experiment_ids": [experiment], "filter": "tags.kind = 'curve'"})
        url, headers = f"{server}/api/2.0/mlflow/runs/search", {"Content-Type": "application/json"}
        with urllib.request.urlopen(urllib.request.Request(url, query.encode(), headers)) as reply:
            assert len(json.load(reply)["runs"]) == 1
    finally:
        ui.terminate()
    assert finish(ui).returncode == 0
    wait_until(lambda: not any(map(is_running, family)), timeout=10)


def test_the_sample_files_never_replace_a_users_own(tmp_path):
    (tmp_path / "train.csv").write_text("mine")
    done = command("demo", "--copy-to", tmp_path)
    assert (done.returncode, "never overwritten" in done.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_sample_files_are_copied_from_an_installed_package(tmp_path, monkeypatch):
    from raybench._cli import run

    installed = shutil.copytree(run._DEMO.parent, tmp_path / "installed")
    compileall.compile_dir(installed, quiet=True)
    monkeypatch.setattr(run, "_DEMO", installed / "job.yaml")
    run.demo(copy_to=tmp_path / "samples")
    assert {"bot.py", "messages.txt"} < {path.name for path in (tmp_path / "samples").iterdir()}
