"""Loading a model's weights with a head for the task. Only the head may be new."""

import re
from pathlib import Path
from typing import Any, Literal

import torch

from raybench._errors import InputError
from raybench._systems.encoder.heads.base import Codec
from raybench._systems.encoder.outputs import NEW
from raybench._systems.pretrained.facts import AUTO_CLASSES, HeadName
from raybench._systems.pretrained.loading import load_config, load_weights
from raybench._wording import listing

#: Without its own, `pipeline` would put a regression's output through a sigmoid.
PROBLEM_TYPES = {"multilabel": "multi_label_classification", "value": "regression"}


def load_network(
    folder: Path,
    head: HeadName,
    codec: Codec,
    seed: int | None = None,
    kept: tuple[int, ...] | None = None,
    attention: str | None = None,
    *,
    base: Path | None = None,
    dtype: torch.dtype | Literal["auto"] = torch.float32,
) -> Any:
    """With a seed, the head gets an output for each of the codec's labels, ready to train.

    `kept` gives, for each of those, the model's output whose weights it starts from, or `NEW`.
    Without a seed, the model must have a trained head, unless an adapter will bring one. The
    weights then come from its `base`, and only the config from `folder`.
    """
    config = load_config(folder)
    if seed is not None:
        torch.manual_seed(seed)
        _name_outputs(config, head, codec.labels)
    if head != "seq2seq":
        # A decoder would keep every layer's keys and values, as if it had text to write.
        config.use_cache = False
    if config.pad_token_id is None:
        config.pad_token_id = codec.tokenizer.eos_token_id

    def may_be_new(network: Any, name: str) -> bool:
        return (seed is not None or base is not None) and in_head(network, name)

    network, report = load_weights(
        AUTO_CLASSES[head][0],
        base or folder,
        may_be_new,
        config=config,
        # Left to itself, transformers would train a model in the precision that it was saved in.
        dtype=dtype,
        attn_implementation=attention,
        # Sizes are checked below, where the head can be told from the rest.
        ignore_mismatched_sizes=True,
    )
    resized = [name for name, *_ in report["mismatched_keys"] if not may_be_new(network, name)]
    # An unused weight of a layer with a higher number shows that the config has too few layers.
    known = {_any_layer(network, name) for name in network.state_dict()}
    spare = [name for name in report["unexpected_keys"] if _any_layer(network, name) in known]
    if resized or spare:
        raise InputError(
            "the sizes in the model's config.json do not fit its weights "
            f"{listing(sorted(resized + spare))}. Use the config.json that was saved with them."
        )
    if kept:
        _rearrange_outputs(network, kept)
    return network


def _name_outputs(config: Any, head: HeadName, labels: tuple[str, ...]) -> None:
    # A span head has two unnamed outputs, whatever the model was trained for before.
    config.id2label = dict(enumerate(labels or ("LABEL_0", "LABEL_1")))
    config.label2id = {label: index for index, label in config.id2label.items()}
    config.problem_type = PROBLEM_TYPES.get(head)


def in_head(network: Any, name: str) -> bool:
    # T5's classes hold their encoder and decoder directly, and not in a base model.
    body = (network.base_model_prefix, "encoder", "decoder", "shared")
    return name.partition(".")[0] not in body or ".pooler." in name


def _any_layer(network: Any, name: str) -> str:
    """A weight's name within the base model, without its layer's number."""
    return re.sub(r"\.\d+\.", "..", name.removeprefix(f"{network.base_model_prefix}."))


def output_layer(network: Any) -> torch.nn.Linear:
    *_, layer = (
        module
        for name, module in network.named_modules()
        if isinstance(module, torch.nn.Linear) and in_head(network, name)
    )
    return layer


@torch.no_grad()
def _rearrange_outputs(network: Any, kept: tuple[int, ...]) -> None:
    layer, sources = output_layer(network), torch.tensor(kept)
    is_new = sources == NEW
    random = torch.randn_like(layer.weight) * getattr(network.config, "initializer_range", 0.02)
    layer.weight.copy_(torch.where(is_new[:, None], random, layer.weight[sources]))
    if layer.bias is not None:
        layer.bias.copy_(torch.where(is_new, 0, layer.bias[sources]))
