"""A real model behind a real server, `transformers serve`, answers as it does when run here."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from cluster.local import free_port, kill_tree
from raybench import Job
from raybench._systems.pretrained import files
from tests.studies import ROOT, run_here, wait_until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
#: It leaves the reply open, so that the two sides cannot agree by always giving one label.
ASKING = {"prompt": "In two words, what is this about? {text}", "max_new_tokens": 4}


@pytest.fixture
def served():
    """The model's folder, and the server's address."""
    folder, port = files.download(MODEL, *files.latest(MODEL, files.CHAT_TEMPLATES)), free_port()
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        folder,
        "--dtype",
        "float32",
    ]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    server = subprocess.Popen(
        command, env=os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    )

    def is_listening():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(is_listening)
        yield str(folder), f"http://127.0.0.1:{port}/v1"
    finally:
        kill_tree(server.pid)


@pytest.mark.slow
def test_the_server_gives_the_local_models_replies(tmp_path, served):
    folder, url = served
    models = [
        {"name": "local", "path": MODEL, **ASKING},
        {"name": "served", "url": url, "model": folder, "concurrency": 2, **ASKING},
    ]
    dataset = {"name": "chat", "task": "generation", "columns": {"answer": "label"}}
    dataset |= {"test": str(ROOT / "raybench/_demo/test.csv"), "limit": {"test": 100}}
    job = Job(
        noise={"levels": [0]},
        training={"precision": "fp32"},
        benchmarks=[{"dataset": dataset, "models": models}],
    )
    results = run_here(job, tmp_path)
    local, remote = (
        results.store.table(result.prediction)["reply"].to_pylist() for result in results.all
    )
    same = sum(a.strip() == b.strip() for a, b in zip(local, remote, strict=True))
    print(f"{same} of {len(local)} replies are the same, and {len(set(local))} are distinct")
    assert len(set(local)) > 10
    assert same >= 95
