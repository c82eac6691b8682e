"""Merging an adapter into its base, which gives a folder that loads like any other model's."""

import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import peft
import torch
import transformers

from raybench._errors import InputError
from raybench._systems.pretrained import files
from raybench._systems.pretrained.facts import ModelFacts
from raybench._systems.pretrained.loading import load_config, load_weights, loading_quietly
from raybench._wording import listing

_EMBEDDINGS = re.compile(r"\.(embed_tokens|word_embeddings|wte|shared)\.weight$")


@loading_quietly()
def merge(
    base: Mapping[str, Path], own: Mapping[str, Path], facts: ModelFacts, target: Path
) -> None:
    """`base` and `own` have the base's and the adapter's files. `facts` describe the result."""
    with TemporaryDirectory(dir=target.parent) as staging:
        # transformers would itself load an adapter that it found beside the weights.
        plain, draft = Path(staging, "base"), Path(staging, "draft")
        plain.mkdir()
        for name in base.keys() - {files.ADAPTER}:
            if "/" not in name:
                (plain / name).symlink_to(base[name].absolute())
        _merged(plain, own[files.ADAPTER].parent, facts).save_pretrained(draft)
        # Parts of two tokenizers must not mix.
        for name, path in (own if "tokenizer_config.json" in own else {**base, **own}).items():
            if not name.startswith(("adapter_", "config.json", "model.", "model-", "pytorch_")):
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, draft / name)
        # This fails only if another worker's merge came first.
        with suppress(OSError):
            draft.rename(target)


def _merged(base: Path, adapter: Path, facts: ModelFacts) -> Any:
    saved = peft.load_peft_weights(str(adapter), device="cpu")
    # An adapter may replace some weights whole: a head, or the embeddings after tokens were added.
    whole = {name.replace(".base_layer", ""): weight for name, weight in saved.items()}

    def is_replaced(network: Any, name: str) -> bool:
        return f"base_model.model.{name}" in whole

    if not hasattr(transformers, class_name := facts.saved_as[0]):
        raise InputError(f"its adapter is for a {class_name}, which transformers does not have.")
    config = load_config(base)
    config.id2label, config.problem_type = dict(enumerate(facts.outputs)), facts.problem_type
    config.label2id = {label: index for index, label in config.id2label.items()}
    for name in filter(_EMBEDDINGS.search, whole):
        config.get_text_config().vocab_size = len(whole[name])
    # In half precision, an adapter's small changes would be rounded away.
    options = {"config": config, "dtype": torch.float32, "ignore_mismatched_sizes": True}
    network, report = load_weights(class_name, base, is_replaced, **options)
    unfit = [name for name, *_ in report["mismatched_keys"] if not is_replaced(network, name)]
    if any(re.search(r"lora_embedding|lm_head\.lora", name) for name in saved) and (
        last := network.get_output_embeddings()
    ):
        # Untie the output layer from the embeddings, or merging into one would change both.
        last.weight = torch.nn.Parameter(last.weight.clone())
    try:
        if unfit:
            raise ValueError(f"they differ in {listing(sorted(unfit))}")
        return load_adapter(network, adapter).merge_and_unload(safe_merge=True)
    except (KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"its adapter cannot be merged into its base model: {error}") from error


def load_adapter(network: Any, folder: Path) -> Any:
    """Add a saved adapter to a network, in place. Returns peft's model."""
    adapted = peft.PeftModel.from_pretrained(network, str(folder), torch_device="cpu")
    # peft only warns of weights that the file lacks, and skips those that it cannot place.
    saved = peft.load_peft_weights(str(folder), device="cpu")
    wanted = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    if unfit := [name for name in {*saved} ^ {*wanted} if name in wanted or ".lora_" in name]:
        raise ValueError(f"they differ in {listing(sorted(unfit))}")
    return adapted
