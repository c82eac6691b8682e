"""Faster fp32 matrix products for inference on AMD's processors.

torch multiplies in fp32 with MKL, which uses AVX-512 only on Intel's. oneDNN uses it on AMD's too,
and is twice as fast there. The results are the same, but for rounding.
"""

from functools import partial
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from raybench._systems.internals import onednn_linear


def onednn_is_faster() -> bool:
    cpu = torch.cpu.get_capabilities()
    return bool(cpu.get("avx512_f")) and "AMD" in cpu.get("cpu_name", "")


def speed_up_matmul(network: torch.nn.Module) -> None:
    """For a network that is on its device. Training and autocast keep torch's own products."""
    for layer in network.modules() if onednn_is_faster() else ():
        # GPT-2's Conv1D is a linear layer with its weight transposed.
        if type(layer) in (torch.nn.Linear, Conv1D) and layer.weight.is_cpu:
            vars(layer)["forward"] = partial(_forward, layer)


def _forward(layer: Any, states: torch.Tensor) -> torch.Tensor:
    is_fp32 = states.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if is_fp32 and not torch.is_grad_enabled():
        weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
        return onednn_linear(states, weight, layer.bias)
    output: torch.Tensor = type(layer).forward(layer, states)
    return output
