"""A GPU's step, taken on a CPU: its replays, its check, and what happens when it fails."""

import os
from functools import partial
from itertools import islice

import pytest
import torch

from benchmarks.steps import count, tracing
from raybench._store import Store
from raybench._systems.encoder import packing
from raybench._systems.encoder.choosing_step import StepChoice
from raybench._systems.worker import Worker
from raybench._training import passes
from raybench._training.passes import PLAIN, StepKind
from raybench._training.step_check import Finding, check_all, check_in_a_new_process, fastest
from tests.training.fits import SIX, Fits
from tests.training.oracle import lively_base
from tests.training.replaying import ReplayedOnCpu
from tests.training.test_loop import limit_memory

pytestmark = pytest.mark.long

FIXED, GRAPHS = StepKind(fixed_shapes=True), StepKind(fixed_shapes=True, graphs=True)
RECIPE = {"epochs": 4, "batch_size": 3}


def start(fits, base, task, kind, monkeypatch, **recipe):
    fit = fits.load(base, task, as_gpu=True)
    monkeypatch.setattr(passes, "Graphs", partial(ReplayedOnCpu, fit.model.network))
    training = fit.training(**RECIPE | recipe)
    training.use(kind)
    return training


def losses(training):
    list(training)
    return training.losses


@pytest.mark.parametrize("hardened", [False, True], ids=["as it is", "hardened"])
@pytest.mark.parametrize(("architecture", "task"), SIX)
def test_replayed_steps_learn_what_plain_ones_do(fits, monkeypatch, architecture, task, hardened):
    base = lively_base(fits, architecture)
    plain, replayed = (
        losses(start(fits, base, task, kind, monkeypatch, hardened=hardened))
        for kind in (PLAIN, GRAPHS)
    )
    assert replayed == pytest.approx(plain, rel=2e-3, abs=1e-4)


def test_a_restored_fit_goes_on_with_the_same_dropout(fits, monkeypatch, tmp_path):
    training = partial(start, fits, fits.base(dropout=0.3), "ner", GRAPHS, monkeypatch)
    expected = losses(training())
    list(islice(interrupted := training(), 5))
    interrupted.save(tmp_path / "state.pt")
    (resumed := training()).restore(tmp_path / "state.pt")
    assert losses(resumed) == expected


def test_out_of_memory_plans_smaller_shapes(fits, monkeypatch):
    base = lively_base(fits, "bert")
    expected = losses(start(fits, base, "ner", PLAIN, monkeypatch, batch_size=7))
    cramped = start(fits, base, "ner", GRAPHS, monkeypatch, batch_size=7)
    limit_memory(cramped, tokens=70)
    assert losses(cramped) == pytest.approx(expected, abs=1e-4)
    assert cramped.kind == GRAPHS


@pytest.mark.parametrize(("architecture", "task"), [*SIX, ("bart", "classification")])
def test_a_step_never_waits_and_each_shape_is_one_graph(fits, architecture, task):
    fit = fits.load(fits.base(architecture), task, as_gpu=True)
    counts = count(fit.training(**RECIPE, hardened=True), FIXED)
    assert counts["waits"] == 0
    assert counts["graphs"] == counts["shapes"] < 12


def test_the_count_sees_the_waits_of_a_plain_step(fits):
    training = fits.load(fits.base("bart"), "summarization", as_gpu=True).training()
    with tracing() as trace:
        training.accumulate(training.sample(1)[0])
    assert trace.waits >= 3


def test_a_compiled_step_agrees_and_leaves_the_network_as_it_was(fits, monkeypatch):
    # The real backend takes a minute, and needs a C++ compiler.
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="eager"))
    training = fits.load(lively_base(fits, "bert"), as_gpu=True).training(**RECIPE)
    *_, compiled = check_all(training, steps=10**9, graphs=False)
    assert (compiled.kind, compiled.fault) == (StepKind(fixed_shapes=True, compiled=True), None)
    training.use(PLAIN)
    assert not any("forward" in vars(layer) for layer in training.model.packing.layers())


def test_compiling_is_chosen_only_by_a_fit_that_repays_it():
    compiled = StepKind(fixed_shapes=True, compiled=True)
    findings = [Finding(PLAIN, 0.03), Finding(FIXED, 0.02), Finding(compiled, 0.01, 40)]
    findings.append(Finding(GRAPHS, 0.001, fault="differs"))
    assert [fastest(findings, steps) for steps in (3_000, 5_000)] == [FIXED, compiled]


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_check_refuses_a_step_that_lets_examples_see_each_other(fits, monkeypatch, precision):
    def fault():
        fit = fits.load(lively_base(fits, "bert"), as_gpu=True, precision=precision)
        return check_all(fit.training(**RECIPE), steps=1, graphs=False)[-1].fault

    assert fault() is None
    apart = packing._apart
    monkeypatch.setattr(packing, "_apart", lambda queries, keys: apart(queries, keys) & False)
    assert "differs from the plain step" in fault()


def dying_training(folder, base):
    training = Fits(folder).load(base, as_gpu=True).training(**RECIPE)
    training.model.packing.logits = lambda inputs: os.abort()
    return training


def test_a_step_that_kills_its_process_kills_only_the_check(fits):
    start = partial(dying_training, fits.folder, fits.base())
    plain, fixed = findings = check_in_a_new_process(start, graphs=False)
    assert plain.step_seconds > 0
    assert "did not finish" in fixed.fault
    assert fastest(findings, 1000) == PLAIN


def test_a_fit_whose_fast_step_breaks_finishes_on_the_plain_one(fits, monkeypatch, tmp_path):
    found = [Finding(PLAIN, 2), Finding(GRAPHS, 1)]
    checks, notes, base = [], [], lively_base(fits, "bert")
    monkeypatch.setattr(
        "raybench._systems.encoder.choosing_step.check_in_a_new_process",
        lambda *_, **__: checks.append(1) or found,
    )
    worker = Worker(Store(tmp_path / "store").for_writing(), tmp_path, note=notes.append)

    def fit():
        training = start(fits, base, "ner", PLAIN, monkeypatch)
        StepChoice(None, "one model", worker, gpu=False).apply_to(training)
        return training

    class BreaksAtTheSecondShape(ReplayedOnCpu):
        def run_and_capture(self, run):
            if captured:
                run()
                raise RuntimeError("operation not permitted when stream is capturing")
            captured.append(1)
            return super().run_and_capture(run)

    expected, broken, captured = losses(start(fits, base, "ner", PLAIN, monkeypatch)), fit(), []
    monkeypatch.setattr(passes, "Graphs", partial(BreaksAtTheSecondShape, broken.model.network))
    assert broken.kind == GRAPHS
    assert losses(broken) == pytest.approx(expected, abs=1e-4)
    assert broken.kind == PLAIN
    assert "plain step, since the faster one failed with RuntimeError: operation not" in notes[-1]
    assert (fit().kind, len(checks)) == (PLAIN, 1)
