"""Prediction, with examples sorted by length so that no pass works on padding."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pyarrow as pa
import torch
from accelerate.utils import gather_object

from raybench._systems.head.by_task import Head
from raybench._systems.head.model import Model
from raybench._training.batching import longest_first, micro_batches
from raybench._training.device import without_cudnn_attention
from raybench._training.features import Feature, Features
from raybench._training.memory import within_memory
from raybench._training.objectives import OBJECTIVES

#: Stated in full, because each checkpoint brings defaults of its own.
DECODING = {
    "do_sample": False,
    "no_repeat_ngram_size": 3,
    "length_penalty": 1.0,
    "repetition_penalty": 1.0,
    "min_length": 0,
    "early_stopping": False,
}
#: Decoding takes one token of each example at a time, so it pays to hold more of them.
_GENERATION_ROOM = 8


def predict(
    model: Model, head: Head, inputs: pa.Table, features: Features, beams: int | None = None
) -> pa.Table:
    """One row for each example, with its `prediction`."""
    accelerator, lengths = model.accelerator, features.lengths
    order = longest_first(np.arange(len(features)), lengths)
    mine = order[accelerator.process_index :: accelerator.num_processes]
    outputs: dict[int, np.ndarray] = {}

    def remaining_passes() -> None:
        budget = model.budget
        if beams:
            room = budget.tokens * _GENERATION_ROOM // beams
            budget = replace(budget, tokens=room, padding=room // 4)
        for indices in micro_batches(mine[len(outputs) :], lengths, budget):
            rows = [features[index] for index in indices]
            found = _generate(model, rows, beams) if beams else _forward(model, rows)
            outputs.update(zip(indices, found, strict=True))

    model.network.eval()
    # Autocast then converts each weight once. In inference mode it would do so at every use.
    with torch.no_grad(), accelerator.autocast():
        within_memory(model, lengths.max() // _GENERATION_ROOM + 1, remaining_passes)
    if accelerator.device.type == "cuda":
        torch.cuda.synchronize()
    outputs = dict(gather_object(list(outputs.items())))
    if not all(np.isfinite(output).all() for output in outputs.values()):
        raise FloatingPointError("the model's outputs are not finite. Set `precision: fp32`.")

    by_example = groupby(range(len(features)), key=features.examples.__getitem__)
    readings = ([(features[i], outputs[i]) for i in indices] for _, indices in by_example)
    return pa.table(head.decode(inputs, readings, model.codec))


def _forward(model: Model, rows: list[Feature]) -> list[np.ndarray]:
    """A GPU fills these arrays later, so that the next micro-batch is prepared meanwhile."""
    logits = model.logits(rows).float().to("cpu", non_blocking=True)
    if OBJECTIVES[model.head].per_token:
        return [part.numpy() for part in logits.split([len(row["input_ids"]) for row in rows])]
    return list(logits.numpy())


@without_cudnn_attention()
def _generate(model: Model, rows: list[Feature], beams: int) -> list[np.ndarray]:
    ids = model.network.generate(
        **model.pad(rows),
        **DECODING,
        num_beams=beams,
        max_new_tokens=model.codec.max_summary_length,
    )
    return list(ids.cpu().numpy())
