"""Dropout for CPUs, where torch's own takes a tenth of a step to draw its random numbers."""

import numpy as np
import torch

_VALUES = 2**16


def drop(states: torch.Tensor, share: float) -> torch.Tensor:
    """As `torch.nn.functional.dropout`, but each 64-bit draw decides four elements, not one."""
    if not 0 < share < 1:
        return torch.nn.functional.dropout(states, share)
    # NumPy's generator is twice as fast as torch's, which seeds it.
    draws = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw((states.numel() + 3) // 4)
    values = torch.from_numpy(draws.view(np.int16))[: states.numel()].view(states.shape)
    # In place, because torch is several times slower with booleans.
    kept = values.ge_(int(share * _VALUES) - _VALUES // 2).to(states.dtype)
    return states * kept.div_(1 - share)


class _Dropout(torch.nn.Dropout):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return drop(input, self.p) if self.training else input


def speed_up_dropout(network: torch.nn.Module) -> None:
    for name, module in list(network.named_modules()):
        if type(module) is torch.nn.Dropout:
            network.set_submodule(name, _Dropout(module.p).train(module.training))
