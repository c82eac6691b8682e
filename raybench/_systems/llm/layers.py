"""A language model's layers: faster forms of some, and the check that all are on the GPUs."""

import math
from functools import partial
from typing import Any

import torch
from torch.nn import functional
from transformers.activations import GELUTanh, NewGELUActivation

from raybench._errors import InputError
from raybench._systems.matmul import onednn_is_faster, speed_up_matmul
from raybench._wording import counted

#: MKL computes the logits a third faster for this many tokens of the vocabulary at a time.
_VOCABULARY_STEP = 2048
#: The rest of a card is for the keys and values of a batch.
_SHARE_FOR_WEIGHTS = 0.8
_GELU_SCALE = 2 * math.sqrt(2 / math.pi)


def speed_up(network: Any) -> None:
    """For inference. The results are the same, but for rounding."""
    is_cpu_fp32 = network.device.type == "cpu" and network.dtype == torch.float32
    # GPT-2, Phi and Flan-T5 spell this GELU out in eight operations.
    gelu = _gelu_by_sigmoid if is_cpu_fp32 else partial(functional.gelu, approximate="tanh")
    for module in network.modules():
        if isinstance(module, NewGELUActivation | GELUTanh):
            vars(module)["forward"] = gelu
    if onednn_is_faster():
        speed_up_matmul(network)
    elif is_cpu_fp32 and type(output := network.get_output_embeddings()) is torch.nn.Linear:
        vars(output)["forward"] = partial(_logits_in_steps, output)


def _gelu_by_sigmoid(x: torch.Tensor) -> torch.Tensor:
    """(1 + tanh z) / 2 is the sigmoid of 2z, which a CPU computes much faster."""
    return x.square().mul_(0.044715 * _GELU_SCALE).add_(_GELU_SCALE).mul_(x).sigmoid_().mul_(x)


def _logits_in_steps(layer: torch.nn.Linear, states: torch.Tensor) -> torch.Tensor:
    rows = states.flatten(0, -2)
    logits = rows.new_empty(len(rows), len(layer.weight))
    for at in range(0, len(layer.weight), _VOCABULARY_STEP):
        part = slice(at, at + _VOCABULARY_STEP)
        torch.mm(rows, layer.weight[part].T, out=logits[:, part])
    if layer.bias is not None:
        logits += layer.bias
    return logits.unflatten(0, states.shape[:-1])


def require_on_gpus(network: Any, gpus: int, card_bytes: int) -> None:
    """transformers leaves the layers that do not fit on the CPU, where they would crawl."""
    if any(weight.device.type != "cuda" for weight in network.parameters()):
        size = sum(weight.nbytes for weight in network.parameters())
        needed = max(math.ceil(size / (_SHARE_FOR_WEIGHTS * card_bytes)), gpus + 1)
        raise InputError(
            f"the model's {size / 1e9:.1f} GB of weights do not fit on {counted(gpus, 'GPU')} of "
            f"{card_bytes / 1e9:.0f} GB. It needs {needed}: set "
            f"`resources: {{gpus_per_worker: {needed}}}`."
        )
