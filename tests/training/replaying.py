"""A stand-in for CUDA graphs on a CPU, with what makes those unforgiving.

A replay runs no Python of the pass. It repeats the captured operations, with their constants, on
the very tensors that they had then.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class _Capture(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        self.operations.append((operation, args, kwargs or {}, result))
        return result


class ReplayedOnCpu:
    def __init__(self, network):
        self._weights = list(network.parameters())

    def run_and_capture(self, run):
        first = run()
        # A real capture computes nothing.
        before = [
            (weight.grad, weight.grad.clone())
            for weight in self._weights
            if weight.grad is not None
        ]
        with torch.random.fork_rng(devices=[]), _Capture() as capture:
            result = run()
        for gradient, value in before:
            gradient.copy_(value)

        @torch.no_grad()
        def replay():
            for operation, args, kwargs, results in capture.operations:
                again = operation(*args, **kwargs)
                for old, new in zip(tree_leaves(results), tree_leaves(again), strict=True):
                    if torch.is_tensor(old) and old.data_ptr() != new.data_ptr():
                        old.data.copy_(new)
            return result

        return first, replay
