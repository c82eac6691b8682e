"""A GPU that torch cannot use is refused, with the cause and the fix."""

from unittest.mock import Mock

import pytest
import torch

from raybench._errors import InputError
from raybench._training.device import check_gpu


def test_a_build_for_cpus_is_named(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    with pytest.raises(InputError, match=r"for CPUs only\. Install one for CUDA"):
        check_gpu()


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("The NVIDIA driver on your system is too old (found version 12040).", "driver 580"),
        ("CUDA driver version is insufficient for CUDA runtime version", "driver 580"),
        (
            "CUDA error: no kernel image is available for execution on the device",
            "no kernels for the Tesla V100",
        ),
        ("Found no NVIDIA driver on your system.", "no card is visible"),
        ("No CUDA GPUs are available", "no card is visible"),
        ("CUDA error: uncorrectable ECC error\nFor debugging...", r"ECC error\. Check the card"),
    ],
)
def test_a_failed_operation_is_explained(monkeypatch, error, expected):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla V100")
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError(error)))
    with pytest.raises(InputError, match=expected):
        check_gpu()
