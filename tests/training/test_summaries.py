"""Beam search against transformers' own, and the size of a GPU's batches of predictions."""

import sys

import numpy as np
import pytest
import torch
import transformers

from raybench._systems.encoder.heads import HEADS
from raybench._systems.encoder.heads.summarization import DECODING
from raybench._systems.encoder.predict import predict
from raybench._systems.encoder.room import gpu_batcher

pytestmark = pytest.mark.long


def summaries(fit, beams):
    inputs = fit.task.inputs(fit.examples)
    answers = predict(fit.model, HEADS["summarization"], inputs, fit.features, beams)
    return answers["prediction"].to_pylist()


@pytest.mark.parametrize("as_gpu", [False, True])
@pytest.mark.parametrize("beams", [1, 4])
@pytest.mark.parametrize("architecture", ["t5", "bart"])
def test_summaries_are_those_of_transformers(fits, tmp_path, architecture, beams, as_gpu):
    base = fits.base(architecture, dropout=0.0, init_std=0.15)
    fit = fits.load(base, "summarization", as_gpu=as_gpu)
    fit.train(epochs=25, learning_rate=1e-2)
    fit.model.save(tmp_path / "peer")
    peer = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "peer")
    written = [
        peer.generate(
            torch.tensor([row["input_ids"]]), **DECODING, num_beams=beams, max_new_tokens=8
        )
        for row in fit.rows()
    ]
    decode = fit.model.codec.tokenizer.decode
    expected = [decode(ids[0], skip_special_tokens=True).strip() for ids in written]
    assert len(set(expected)) > 2
    assert summaries(fit, beams) == expected


@pytest.mark.parametrize("architecture", ["t5", "bart"])
def test_more_beams_take_no_more_python_and_no_more_of_the_inputs_keys(fits, architecture):
    fit = fits.load(fits.base(architecture), "summarization", as_gpu=True)
    rows, calls = set(), []
    for name, module in fit.model.network.named_modules():
        if name.endswith(("EncDecAttention.k", "encoder_attn.k_proj")):
            module.register_forward_hook(lambda _module, _inputs, keys: rows.add(len(keys)))

    def count(frame, event, _):
        calls[-1] += event in ("call", "c_call")

    for beams in (2, 2, 8):
        calls.append(0)
        sys.setprofile(count)
        try:
            summaries(fit, beams)
        finally:
            sys.setprofile(None)
    # A loop would add a call for each of the 42 further hypotheses, at each of 8 tokens.
    assert abs(calls[2] - calls[1]) < 42
    assert rows == {7}


@pytest.mark.parametrize(("task", "beams"), [("classification", None), ("summarization", 4)])
def test_a_gpus_batches_grow_with_its_free_memory_and_always_hold_one_text(fits, task, beams):
    model, lengths = fits.load(fits.base("bart"), task, as_gpu=True).model, np.full(5000, 64)

    def rows(free_bytes):
        return len(next(gpu_batcher(model, lengths, beams, free_bytes).cut(lengths, int)))

    assert rows(0) == 1
    assert rows(2**28) == pytest.approx(4 * rows(2**26), rel=0.05)
