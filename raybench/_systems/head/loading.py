"""Loading a checkpoint's weights. Only the head may be new."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers

from raybench._errors import InputError
from raybench._models.facts import AUTO_CLASSES, HeadName
from raybench._systems.head.by_task import Codec
from raybench._systems.head.outputs import NEW

#: Without its own, `pipeline` would put a regression's output through a sigmoid.
PROBLEM_TYPES = {"multilabel": "multi_label_classification", "value": "regression"}


def load_network(
    folder: Path,
    head: HeadName,
    codec: Codec,
    *,
    seed: int | None,
    kept: tuple[int, ...] | None,
    attention: str | None,
) -> Any:
    """With a seed, the head gets an output for each of the codec's labels, ready to train.

    `kept` gives, for each of those, the checkpoint's output whose weights it starts from, or `NEW`.
    Without a seed, the checkpoint must have a trained head.
    """
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if seed is not None:
        torch.manual_seed(seed)
        _name_outputs(config, head, codec.labels)
    if config.pad_token_id is None:
        config.pad_token_id = codec.tokenizer.eos_token_id
    network, report = getattr(transformers, AUTO_CLASSES[head][0]).from_pretrained(
        folder,
        config=config,
        # Without this, a checkpoint that was saved in half precision would be trained in it.
        dtype=torch.float32,
        attn_implementation=attention,
        # Sizes are checked below, where the head can be told from the rest.
        ignore_mismatched_sizes=True,
        output_loading_info=True,
        trust_remote_code=False,
    )
    _check_weights(network, report, head_may_be_new=seed is not None)
    if kept:
        _rearrange_outputs(network, kept)
    return network


def _name_outputs(config: Any, head: HeadName, labels: tuple[str, ...]) -> None:
    # A span head has two unnamed outputs, whatever the checkpoint was trained for before.
    config.id2label = dict(enumerate(labels or ("LABEL_0", "LABEL_1")))
    config.label2id = {label: index for index, label in config.id2label.items()}
    config.problem_type = PROBLEM_TYPES.get(head)


def _check_weights(network: Any, report: dict[str, Any], *, head_may_be_new: bool) -> None:
    """transformers fills whatever it cannot load with random numbers, and goes on."""

    def needed(names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if not (head_may_be_new and _in_head(network, name)))

    if missing := needed(report["missing_keys"]):
        raise InputError(
            f"the checkpoint has no trained weights for {_some(missing)}. "
            "Save it again with `save_pretrained`, from the model itself and not a wrapper."
        )
    # An unused weight with a known name but a higher layer number means that the config has too few
    # layers.
    known = {_any_layer(network, name) for name in network.state_dict()}
    spare = [name for name in report["unexpected_keys"] if _any_layer(network, name) in known]
    if unfit := needed(name for name, *_ in report["mismatched_keys"]) + sorted(spare):
        raise InputError(
            f"the sizes in the checkpoint's config.json do not fit its weights {_some(unfit)}. "
            "Use the config.json that was saved with them."
        )


def _in_head(network: Any, name: str) -> bool:
    # T5's classes hold their encoder and decoder directly, and not in a base model.
    body = (network.base_model_prefix, "encoder", "decoder", "shared")
    return name.partition(".")[0] not in body or ".pooler." in name


def _any_layer(network: Any, name: str) -> str:
    """A weight's name within the base model, without its layer's number."""
    return re.sub(r"\.\d+\.", "..", name.removeprefix(f"{network.base_model_prefix}."))


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")


def output_layer(network: Any) -> torch.nn.Linear:
    *_, layer = (
        module
        for name, module in network.named_modules()
        if isinstance(module, torch.nn.Linear) and _in_head(network, name)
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
