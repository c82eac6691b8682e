"""LoRA: the model's weights are frozen, and a fit trains a small adapter and the head."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from raybench._errors import InputError
from raybench._systems.encoder.loading import in_head
from raybench._systems.pretrained.facts import HeadName

#: An adapter's output is scaled by this over its rank, so that one learning rate suits all ranks.
ALPHA = 32


@dataclass(frozen=True)
class Lora:
    """peft is imported only when it is used, since a bare GPU machine lacks it."""

    rank: int
    #: This machine's folder of the frozen weights.
    base: Path
    #: Where others find them: a Hub id with its commit, or a folder.
    base_name: str
    base_revision: str | None = None

    def adapt(self, network: Any, head: HeadName, dtype: torch.dtype, saved: Path | None) -> Any:
        """Add a `saved` adapter or a new one to the network, in place. Returns peft's model."""
        from raybench._systems.pretrained.merging import load_adapter

        _convert_weights(network, dtype)
        adapted = load_adapter(network, saved) if saved else self._new_adapter(network, head)
        for module in network.modules():
            # peft would convert a layer's input to fp32, and mixed precision would convert it back.
            if hasattr(module, "cast_input_dtype_enabled"):
                module.cast_input_dtype_enabled = False
        return adapted

    def _new_adapter(self, network: Any, head: HeadName) -> Any:
        import peft

        names = (name for name, _ in network.named_parameters() if in_head(network, name))
        head_layers = sorted({name.rpartition(".")[0] for name in names})
        config = peft.LoraConfig(
            r=self.rank,
            lora_alpha=ALPHA,
            target_modules="all-linear",
            # A summariser's last layer is pretrained, and often is the embeddings too.
            modules_to_save=None if head == "seq2seq" else head_layers,
            # GPT-2's layers hold their weights transposed.
            fan_in_fan_out=any(isinstance(module, Conv1D) for module in network.modules()),
        )
        try:
            adapted = peft.get_peft_model(network, config, revision=self.base_revision)
        except ValueError as error:
            raise InputError(f"peft cannot adapt it, so leave out `lora`: {error}") from error
        adapted.active_peft_config.base_model_name_or_path = self.base_name
        return adapted


def save_adapter(adapted: Any, folder: Path) -> None:
    """With the model's config, which names the head's outputs."""
    # By default, peft asks the Hub whether the vocabulary has grown.
    adapted.save_pretrained(folder, save_embedding_layers=False)
    # It also writes a blank model card.
    (folder / "README.md").unlink()
    network = adapted.get_base_model()
    network.config.architectures = [type(network).__name__]
    network.config.save_pretrained(folder)


def _convert_weights(network: Any, dtype: torch.dtype) -> None:
    """The frozen linear layers to `dtype`, and all the rest to fp32.

    Mixed precision would convert those layers at each use, so this changes no result.
    """
    for name, module in network.named_modules():
        is_linear = isinstance(module, torch.nn.Linear | Conv1D)
        is_frozen = is_linear and not in_head(network, f"{name}.weight")
        for tensor in chain(module.parameters(recurse=False), module.buffers(recurse=False)):
            if tensor.is_floating_point():
                tensor.data = tensor.data.to(dtype if is_frozen else torch.float32)
