"""A GPU that Ray counts and torch cannot use."""

import re

import pytest
import torch

import raybench
from raybench._engine import preflight, ray_internals
from raybench._engine.connect import connected
from raybench._store import Store
from tests.studies import job_keys, manifests

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU"),
]


@pytest.fixture(scope="module", autouse=True)
def ray_with_a_gpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ray_internals, "embedded_resources", lambda: {"num_gpus": 1})
        with connected():
            yield


@pytest.mark.parametrize("starts_later", [False, True])
def test_it_stops_the_run_with_the_cause_and_the_fix(
    tmp_path, tiny_bert, monkeypatch, starts_later
):
    if starts_later:
        # As on a cluster that has no GPU node until the first trial asks for one.
        monkeypatch.setattr(preflight, "check_a_gpu", lambda: None)
    with pytest.raises(raybench.InputError, match=r"cannot use the GPU: .*(Install|Check)"):
        raybench.run(raybench.Job(**job_keys(tiny_bert, [0])), tmp_path)
    assert not manifests(Store(tmp_path), "fits")


def test_logical_gpus_train_as_real_ones_would(tmp_path, tiny_bert, monkeypatch, capfd):
    monkeypatch.setenv("RAYBENCH_LOGICAL_GPUS", "1")
    monkeypatch.setattr(Store, "remove_prepared", lambda *_: None)
    assert raybench.run(raybench.Job(**job_keys(tiny_bert, [0])), tmp_path)
    [fit] = manifests(Store(tmp_path), "fits").values()
    assert (fit["record"]["gpus"], fit["record"]["on_gpu"]) == (["0"], False)
    assert len(list(tmp_path.glob("prepared/*/*/*/features-*"))) == 2
    log = capfd.readouterr().err
    assert re.search(r"on the CPU\. plain: \S+ ms a step; fixed shapes: \S+ ms a step\.", log)
    assert f"training step: {fit['record']['step']}." in log
    assert "Warning" not in log.partition("training step:")[0].rpartition("\n")[2]
