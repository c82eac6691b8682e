"""Fits on a GPU. These skip without one."""

from itertools import islice

import pytest
import torch

from raybench._systems.encoder.lora import Lora
from raybench._training.device import check_gpu, free_gpu_bytes, hold_to_share
from raybench._training.passes import StepKind
from raybench._training.step_check import check
from tests.training.fits import COLUMNS, SIX
from tests.training.oracle import lively_base

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
GRAPHS = StepKind(fixed_shapes=True, graphs=True)
GOLD = {
    "ner": COLUMNS["ner"]["tags"],
    "summarization": [summary for [summary] in COLUMNS["summarization"]["summary"]],
}


def test_a_working_gpu_passes_the_check():
    assert check_gpu() is None


@pytest.mark.parametrize(("architecture", "task"), [("bert", "qa"), ("t5", "summarization")])
def test_a_gpu_has_the_losses_of_a_cpu(fits, architecture, task):
    base = fits.base(architecture, dropout=0.0)
    on_cpu = fits.load(base, task).train(epochs=2, batch_size=3)
    fit = fits.load(base, task, gpu=True)
    assert fit.model.network.device.type == "cuda"
    assert fit.train(epochs=2, batch_size=3) == pytest.approx(on_cpu, abs=1e-3)


@pytest.mark.parametrize("precision", ["auto", "fp16"])
@pytest.mark.parametrize(("architecture", "task"), [("bert", "ner"), ("bart", "summarization")])
def test_a_gpu_learns_in_mixed_precision(fits, architecture, task, precision):
    base = fits.base(architecture, dropout=0.0, initializer_range=0.15, init_std=0.15)
    fit = fits.load(base, task, precision=precision, gpu=True)
    fit.train(epochs=100, learning_rate=1e-2)
    assert fit.model.precision in ("bf16", "fp16")
    # The metrics need libraries that a bare GPU machine lacks.
    assert fit.predict()["prediction"].to_pylist() == GOLD[task]


@pytest.mark.parametrize("hardened", [False, True])
@pytest.mark.parametrize(("architecture", "task"), SIX)
def test_replayed_graphs_agree_with_the_plain_step(fits, architecture, task, hardened):
    fit = fits.load(lively_base(fits, architecture, dropout=0.1), task, gpu=True)
    # A bare GPU machine lacks the libraries that make typos, so the noisy copy is the clean one.
    fit.with_typos = lambda seed: fit.features
    assert check(fit.training(epochs=8, batch_size=3, hardened=hardened), GRAPHS).fault is None


@pytest.mark.parametrize("recomputed", [False, True])
def test_lora_has_the_losses_of_a_cpu_with_its_frozen_layers_in_half_precision(fits, recomputed):
    pytest.importorskip("peft")
    lora = Lora(4, base := lively_base(fits, "bert"), "base")
    on_cpu = fits.load(base, lora=lora).train(epochs=4)
    fit = fits.load(base, lora=lora, precision="auto", gpu=True)
    assert not recomputed or fit.model.recompute_activations()
    assert fit.model.network.bert.encoder.layer[0].output.dense.weight.element_size() == 2
    assert fit.train(epochs=4) == pytest.approx(on_cpu, rel=0.05)


def test_a_process_is_held_to_its_share_of_the_card():
    half = torch.cuda.mem_get_info()[1] // 2
    hold_to_share(0.25)
    try:
        assert 0 < free_gpu_bytes() < half // 2
        with pytest.raises(torch.OutOfMemoryError):
            torch.empty(half, dtype=torch.uint8, device="cuda")
    finally:
        hold_to_share(1)


@pytest.mark.parametrize("kind", [StepKind(), GRAPHS], ids=str)
@pytest.mark.parametrize("precision", ["auto", "fp16"])
def test_a_restored_fit_goes_on_as_an_unbroken_one(fits, tmp_path, precision, kind):
    base = lively_base(fits, "bert", dropout=0.1)

    def training():
        started = fits.load(base, precision=precision, gpu=True).training(epochs=4, batch_size=3)
        started.use(kind)
        return started

    unbroken = training()
    for step in unbroken:
        if step == 4:
            unbroken.save(tmp_path / "state.pt")
    resumed = training()
    resumed.restore(tmp_path / "state.pt")
    assert list(resumed) == list(range(5, 13))
    assert resumed.losses == pytest.approx(unbroken.losses, abs=1e-3)


def test_a_loss_that_is_not_finite_is_never_saved(fits, tmp_path):
    training = fits.load(fits.base(), "regression", gpu=True).training(5, learning_rate=1e30)
    steps = iter(training)
    assert list(islice(steps, 3)) == [1, 2, 3]
    with pytest.raises(FloatingPointError, match="at step 2"):
        training.save(tmp_path / "state.pt")
    assert not (tmp_path / "state.pt").exists()
