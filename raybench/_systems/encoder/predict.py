"""A model's answer to each example of a shard."""

from contextlib import ExitStack
from itertools import groupby

import numpy as np
import pyarrow as pa
import torch
from accelerate.utils import gather_object

from raybench._systems.encoder.beams import sharing_the_input
from raybench._systems.encoder.heads.base import Head
from raybench._systems.encoder.heads.summarization import DECODING
from raybench._systems.encoder.model import Model
from raybench._systems.encoder.room import prediction_batcher
from raybench._training.device import check_finite, without_cudnn_attention
from raybench._training.features import Feature, Features
from raybench._training.objectives import OBJECTIVES

#: The cache of outputs stops growing at this size.
_KNOWN_BYTES = 2**26


def predict(
    model: Model,
    head: Head,
    inputs: pa.Table,
    features: Features,
    beams: int | None = None,
    known: dict[bytes, np.ndarray] | None = None,
) -> pa.Table:
    """One row for each example, with its `prediction`.

    `known` holds this model's outputs for earlier shards, and is added to. So a text that noise
    left alone, or a defence restored, runs only once.
    """
    accelerator, digests = model.accelerator, features.digests()
    known = {} if known is None else known
    new = {digest: at for at, digest in enumerate(digests) if digest not in known}
    batcher = prediction_batcher(model, features.lengths, beams)

    def run(indices: list[int]) -> list[np.ndarray]:
        rows = [features[index] for index in indices]
        return _generate(model, rows, beams) if beams else _forward(model, rows)

    mine = list(new.values())[accelerator.process_index :: accelerator.num_processes]
    model.network.eval()
    # Autocast then converts each weight once. In inference mode it would do so at every use.
    with torch.no_grad(), accelerator.autocast():
        batches = list(batcher.map(run, mine, features.lengths.item))
    if accelerator.device.type == "cuda":
        torch.cuda.synchronize()
    found = [(digests[at], output) for batch in batches for at, output in batch.items()]
    outputs = dict(gather_object(found))
    for output in outputs.values():
        check_finite(output)
    if sum(output.nbytes for output in known.values()) < _KNOWN_BYTES:
        known |= outputs
    outputs |= {digest: known[digest] for digest in digests if digest not in new}

    by_example = groupby(range(len(features)), key=features.examples.__getitem__)
    readings = ([(features[i], outputs[digests[i]]) for i in indices] for _, indices in by_example)
    return pa.table(head.decode(inputs, readings, model.codec))


def _forward(model: Model, rows: list[Feature]) -> list[np.ndarray]:
    """A GPU fills these arrays later, so that the next micro-batch is prepared meanwhile."""
    logits = model.logits(rows).float().to("cpu", non_blocking=True)
    if OBJECTIVES[model.head].per_token:
        return [part.numpy() for part in logits.split([len(row["input_ids"]) for row in rows])]
    return list(logits.numpy())


@without_cudnn_attention()
def _generate(model: Model, rows: list[Feature], beams: int) -> list[np.ndarray]:
    with ExitStack() as hooks:
        sharing = model.packing and hooks.enter_context(sharing_the_input(model.network, beams))
        ids = model.network.generate(
            **model.pad(rows),
            **DECODING,
            **(sharing or {}),
            num_beams=beams,
            max_new_tokens=model.codec.max_summary_length,
        )
    return list(ids.cpu().numpy())
