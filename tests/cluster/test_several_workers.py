"""Hardening and the worst-case search give on two workers what they give on one."""

import pytest

from tests.collections import HELP, save_embedder
from tests.studies import INTENTS, rows_of, run_here, succeed, write_job
from tests.tiny_models import save_tiny_model

pytestmark = pytest.mark.cluster


def test_two_workers_harden_and_search_as_one_does(tmp_path):
    bert = save_tiny_model(tmp_path / "bert", dropout=0.0, initializer_range=0.2)
    retrieval = HELP | {"limit": {"train": 64, "test": 20}}
    keys = {
        "protocols": ["hardened"],
        "noise": {"levels": [0, 10], "search": "worst", "queries": 12},
        "benchmarks": [
            {"dataset": INTENTS, "models": [str(bert)]},
            {"dataset": retrieval, "models": [save_embedder(tmp_path)]},
        ],
    }
    job = write_job(tmp_path, [], **keys, resources={"workers_per_trial": 2})
    done = succeed("run", job, "--store", tmp_path / "two")
    assert "2 workers" in done.stderr
    two, one = rows_of(job, tmp_path / "two"), run_here(job, tmp_path / "one").rows()
    assert [row["value"] for row in two] == pytest.approx([row["value"] for row in one], abs=0.02)
