"""The loss and gradients that transformers itself computes on a padded batch, on a CPU in fp32."""

import torch
import transformers

from raybench._systems.encoder.heads import HEADS
from raybench._systems.pretrained.architectures import ARCHITECTURES
from raybench._systems.pretrained.facts import AUTO_CLASSES, head_classes
from tests.training.fits import gradients

#: Each architecture that is packed, with each task that it has a head for.
PACKED = [
    (name, task)
    for name, quirks in ARCHITECTURES.items()
    for task, head in HEADS.items()
    if quirks.packing and head.name in head_classes(name)
]


def lively_base(fits, architecture, dropout=0.0):
    # With the usual small weights, attention is almost uniform and a fault in it hardly shows.
    return fits.base(architecture, dropout=dropout, initializer_range=0.2, init_std=0.2)


def loss_and_gradients(fit, folder):
    fit.model.save(folder)
    network = getattr(transformers, AUTO_CLASSES[fit.model.head][0]).from_pretrained(folder).train()
    rows = fit.rows()
    if fit.model.head == "span":
        # In a padded batch, transformers lets the padding compete for the answer.
        loss = sum(padded_loss(network, fit, [row]) for row in rows) / len(rows)
    else:
        loss = padded_loss(network, fit, rows)
    loss.backward()
    return loss.item(), gradients(network)


def padded_loss(network, fit, rows):
    """The loss that transformers computes, on a batch that its own collators pad."""
    tokenizer, head = fit.model.codec.tokenizer, HEADS[fit.task.name].name
    names = ["input_ids"]
    if network.config.model_type in ("bert", "albert", "xlnet"):
        names.append("token_type_ids")
    batch = [{name: row[name] for name in names} for row in rows]
    if head == "multilabel":
        rows = [{"target": list(map(float, row["target"]))} for row in rows]
    if head == "span":
        start, end = torch.tensor([rows[0]["target"]]).T
        inputs = transformers.DataCollatorWithPadding(tokenizer)(batch)
        return network(**inputs, start_positions=start, end_positions=end).loss
    collator = {
        "token": transformers.DataCollatorForTokenClassification,
        "seq2seq": transformers.DataCollatorForSeq2Seq,
    }.get(head, transformers.DataCollatorWithPadding)(tokenizer)
    inputs = collator(
        [one | {"labels": row["target"]} for one, row in zip(batch, rows, strict=True)]
    )
    assert not inputs["attention_mask"].all()
    return network(**inputs).loss
