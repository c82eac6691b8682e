"""The precision that a fit runs in."""

import pytest
import torch
import transformers

from raybench._systems.pretrained.loading import precision_for


@pytest.mark.parametrize(
    ("requested", "abilities", "expected"),
    [
        ("auto", {"avx512_bf16": True}, "bf16"),
        ("auto", {"amx_bf16": True}, "bf16"),
        ("auto", {"avx2": True, "avx512_bf16": False}, "fp32"),
        ("fp32", {"amx_bf16": True}, "fp32"),
        ("bf16", {"avx2": True}, "bf16"),
        ("fp16", {"amx_bf16": True}, "fp32"),
    ],
)
def test_a_cpu_gets_bf16_only_if_it_is_native_or_asked_for(
    monkeypatch, requested, abilities, expected
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: abilities)
    assert precision_for("bert", requested, gpu=False) == expected


@pytest.mark.parametrize(
    ("model_type", "native_bf16", "expected"),
    [("bert", True, "bf16"), ("t5", True, "bf16"), ("bert", False, "fp16"), ("t5", False, "fp32")],
)
def test_an_older_gpu_gets_fp16_unless_the_model_overflows_it(
    monkeypatch, model_type, native_bf16, expected
):
    def supported(including_emulation=True):
        return native_bf16 or including_emulation

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", supported)
    assert precision_for(model_type, "auto", gpu=True) == expected


def test_a_fit_does_not_inherit_the_precision_of_the_one_before(fits):
    base, types = fits.base(), []
    for precision in ("bf16", "fp32", "bf16"):
        fit = fits.load(base, precision=precision)
        classifier = fit.model.network.classifier
        classifier.register_forward_hook(lambda _module, _inputs, out: types.append(out.dtype))
        fit.train()
        assert fit.model.precision == precision
    assert types == [torch.bfloat16, torch.float32, torch.bfloat16]


def test_weights_saved_in_half_precision_are_trained_in_full(fits):
    base = fits.base()
    transformers.AutoModel.from_pretrained(base).half().save_pretrained(base)
    assert {p.dtype for p in fits.load(base).model.network.parameters()} == {torch.float32}
