"""Running a micro-batch forward and backward: as it comes, or in a fixed shape that a GPU replays.

Launching a pass's thousand operations takes Python longer than a fast card takes to compute them.
A CUDA graph launches them all at once, but only with the shapes and addresses that it captured.
"""

import gc
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from raybench._batching import Batcher, TooLarge
from raybench._training.device import Arrays, Tensors, copy_to_device, to_tensors
from raybench._training.loss import Loss, MicroBatch
from raybench._training.shapes import FixedShapes, Shape
from raybench._training.trainee import Trainee

#: Adds a micro-batch's gradients to the weights', and returns its recorded loss.
Pass = Callable[[], torch.Tensor]


@dataclass(frozen=True)
class StepKind:
    fixed_shapes: bool = False
    #: Both need fixed shapes.
    compiled: bool = False
    graphs: bool = False

    def __str__(self) -> str:
        parts = {
            "fixed shapes": self.fixed_shapes,
            "compiled": self.compiled,
            "CUDA graphs": self.graphs,
        }
        return " + ".join(name for name, is_on in parts.items() if is_on) or "plain"


PLAIN = StepKind()


class PlainPasses:
    def __init__(self, model: Trainee) -> None:
        self._model = model

    @property
    def batcher(self) -> Batcher:
        return self._model.batcher

    def run(self, micro_batch: MicroBatch) -> torch.Tensor:
        targets = to_tensors(micro_batch.targets, self._model.accelerator.device)
        return self._backward(micro_batch.loss(self._model.logits(micro_batch.features), targets))

    def retrying(self, work: Callable[[], torch.Tensor]) -> torch.Tensor:
        """Repeat a batch's passes, with smaller micro-batches, until they fit in memory."""
        try:
            return self.batcher.retrying(work)
        except TooLarge:
            # This comes last because it costs another forward pass, and halving costs none.
            if not self._model.recompute_activations():
                raise
        gc.collect()
        return self.batcher.retrying(work)

    def close(self) -> None:
        """Leave the network as it was found."""

    def _backward(self, loss: Loss) -> torch.Tensor:
        accelerator = self._model.accelerator
        # Workers' gradients are averaged, and their sum is what we want.
        accelerator.backward(loss.minimised * accelerator.num_processes)
        return loss.recorded.detach()


class FixedPasses(PlainPasses):
    def __init__(
        self,
        model: Trainee,
        kind: StepKind,
        sample: Callable[[Batcher], Iterable[MicroBatch]],
        *,
        longest_input: int,
        most_examples: int,
    ) -> None:
        """`sample` gives some of the fit's micro-batches, as a batcher cuts them."""
        super().__init__(model)
        assert model.packing, "only a network that packs has fixed shapes"
        self._packing, self._kind, self._sample = model.packing, kind, sample
        self._longest_input, self._most_examples = longest_input, most_examples
        self._planned_for: float | None = None
        #: For each shape that has run: the tensors that its pass reads, and that pass.
        self._passes: dict[Shape, tuple[Tensors, Pass]] = {}
        # The layers are alike, so this compiles in a fraction of the whole network's time.
        self._compiled = self._packing.layers() if kind.compiled else []
        for layer in self._compiled:
            layer.forward = torch.compile(layer.forward, dynamic=True)

    @cached_property
    def batcher(self) -> Batcher:
        return replace(self._model.batcher, padding=None)

    def run(self, micro_batch: MicroBatch) -> torch.Tensor:
        if self._planned_for != self.batcher.tokens:
            self._plan()
        shape, arrays = self.arrays(micro_batch)
        if shape not in self._passes:
            return self._first_run(shape, arrays, micro_batch)
        tensors, run = self._passes[shape]
        copy_to_device(arrays, tensors)
        return run()

    def retrying(self, work: Callable[[], torch.Tensor]) -> torch.Tensor:
        """Only plain passes can recompute their activations."""
        return self.batcher.retrying(work)

    def arrays(self, micro_batch: MicroBatch) -> tuple[Shape, Arrays]:
        """All that a pass reads, in sizes that follow from the shape alone."""
        packing, features = self._packing, micro_batch.features
        layout = self._shapes.layout(packing.lengths(features))
        inputs = packing.inputs(features, layout)
        size = packing.most_outputs(layout, self._most_examples)
        by_output = {"outputs": inputs["outputs"], **micro_batch.targets}
        return layout.shape, inputs | {name: _padded(by_output[name], size) for name in by_output}

    def close(self) -> None:
        self._passes.clear()
        while self._compiled:
            del self._compiled.pop().forward

    def _plan(self) -> None:
        """Choose the shapes: at the start, and again whenever the micro-batches are halved."""
        self._passes.clear()
        sample = [self._packing.lengths(part.features) for part in self._sample(self.batcher)]
        self._shapes = FixedShapes(sample, self._longest_input)
        self._graphs = Graphs() if self._kind.graphs else None
        self._planned_for = self.batcher.tokens

    def _first_run(self, shape: Shape, arrays: Arrays, micro_batch: MicroBatch) -> torch.Tensor:
        tensors = to_tensors(arrays, self._model.accelerator.device)

        def run() -> torch.Tensor:
            return self._backward(micro_batch.loss(self._packing.logits(tensors), tensors))

        loss, again = self._graphs.run_and_capture(run) if self._graphs else (run(), run)
        self._passes[shape] = tensors, again
        return loss


class Graphs:
    """CUDA graphs that share their memory. Read each one's result before replaying another."""

    def __init__(self) -> None:
        self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def run_and_capture(self, run: Pass) -> tuple[torch.Tensor, Pass]:
        """Capturing computes nothing. It needs one run before it, which is the real one."""
        usual = torch.cuda.current_stream()
        self._stream.wait_stream(usual)
        try:
            with torch.cuda.stream(self._stream):
                first = run()
        finally:
            usual.wait_stream(self._stream)
        graph = torch.cuda.CUDAGraph()
        # If the capture fails, torch leaves its stream as the current one.
        with (
            torch.cuda.stream(usual),
            torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"),
        ):
            result = run()

        def replay() -> torch.Tensor:
            graph.replay()
            return result

        return first, replay


def _padded(rows: np.ndarray, size: int) -> np.ndarray:
    padded = np.zeros((size, *rows.shape[1:]), rows.dtype)
    padded[: len(rows)] = rows
    return padded
