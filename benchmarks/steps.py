"""Counting what keeps a GPU from being busy in a training step. A CPU gives the same counts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from raybench._training import passes
from raybench._training.loop import STEPS_BETWEEN_READS, Training
from raybench._training.passes import Pass, StepKind

_READS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Trace(TorchDispatchMode):
    """Each operation with its shapes and constants, which are all fixed in a CUDA graph."""

    def __init__(self) -> None:
        super().__init__()
        self.operations: list[tuple[Any, ...]] = []
        #: How often the host needed a value that the device computes.
        self.waits = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        given = tree_leaves([args, kwargs])
        is_lookup = operation is torch.ops.aten.index.Tensor and all(
            index is None or index.dtype != torch.bool for index in args[1]
        )
        self.waits += not is_lookup and not _READS_VALUES.isdisjoint(operation.tags)
        self.operations.append((operation, *map(_described, given)))
        return operation(*args, **kwargs or {})


class _Reads(TorchFunctionMode):
    """Corrects a trace for the calls that wait on only one of the two devices."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._trace = trace

    def __torch_function__(self, function, types, args=(), kwargs=None):
        before, result = self._trace.waits, function(*args, **kwargs or {})
        if function in (torch.Tensor.tolist, torch.Tensor.numpy, torch.Tensor.cpu):
            self._trace.waits = before + 1
        elif function is torch.nn.functional.one_hot:
            # Only a CPU checks the range of the classes.
            self._trace.waits = before
        return result


@contextmanager
def tracing() -> Iterator[Trace]:
    with Trace() as trace, _Reads(trace):
        yield trace


def _described(given: Any) -> Any:
    return (given.shape, given.stride(), given.dtype) if torch.is_tensor(given) else given


def count(training: Training, kind: StepKind) -> dict[str, Any]:
    """For a fit of one epoch. `kind` must have fixed shapes."""
    assert training.steps < STEPS_BETWEEN_READS, "the losses are read after so many"
    packing, graphs, shapes, tokens = training.model.packing, set(), [], []
    lay_out = packing.inputs

    def inputs(features: list, layout: Any) -> Any:
        shapes.append(layout.shape)
        tokens.append(layout.lengths.sum())
        return lay_out(features, layout)

    class TracedGraphs:
        def run_and_capture(self, run: Pass) -> tuple[torch.Tensor, Pass]:
            def traced() -> torch.Tensor:
                with Trace() as trace:
                    loss = run()
                graphs.add(tuple(trace.operations))
                return loss

            # As in a capture, the gradients exist by the time of any run that is traced.
            run()
            return traced(), traced

    with patch.object(passes, "Graphs", TracedGraphs), patch.object(packing, "inputs", inputs):
        training.use(StepKind(fixed_shapes=True, graphs=True))
        list(training)
    training.use(replace(kind, compiled=False))
    [batch] = islice(training.sample(2), 1)
    training.step(batch)
    with tracing() as step:
        training.step(batch)
    return {
        "operations": len(step.operations),
        "waits": step.waits,
        "shapes": len(set(shapes)),
        "graphs": len(graphs),
        "real_share": round(sum(tokens) / sum(shape.tokens for shape in shapes), 3),
    }
