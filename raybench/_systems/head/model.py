"""A transformer with its head: loading it, running it on some features, and saving it."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import Accelerator
from torch.nn.utils.rnn import pad_sequence

from raybench._models.architectures import Architecture, architecture
from raybench._models.facts import HeadName
from raybench._systems.head import packing
from raybench._systems.head.by_task import Codec
from raybench._systems.head.dropout import speed_up_dropout
from raybench._systems.head.loading import load_network
from raybench._training.batching import Budget
from raybench._training.device import choose_precision, new_accelerator
from raybench._training.features import Feature
from raybench._training.objectives import OBJECTIVES
from raybench._training.recipe import Settings


@dataclass
class Model:
    network: Any
    #: The network as Accelerate prepared it for training, over several workers if there are any.
    prepared: Any
    head: HeadName
    codec: Codec
    quirks: Architecture
    accelerator: Accelerator
    budget: Budget

    @classmethod
    def load(
        cls,
        folder: Path,
        head: HeadName,
        codec: Codec,
        settings: Settings,
        *,
        seed: int | None = None,
        kept: tuple[int, ...] | None = None,
        gpu: bool = False,
        pack: bool = True,
    ) -> "Model":
        """With a seed, the model is ready to train. `load_network` explains `kept`."""
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        quirks = architecture(config.model_type)
        # On a GPU, packing has not been measured against padded micro-batches.
        pack = pack and not gpu and quirks.packs_through is not None and not _is_causal(config)
        attention = packing.ATTENTION if pack else None
        network = load_network(folder, head, codec, seed=seed, kept=kept, attention=attention)
        if not gpu:
            speed_up_dropout(network)
        precision = choose_precision(settings.precision, quirks, gpu=gpu)
        accelerator = new_accelerator(precision, gpu=gpu)
        prepared = accelerator.prepare_model(network, evaluation_mode=seed is None)
        # A GPU is idle on small passes, so it takes much padding to save one.
        budget = Budget(16_384, 2_048) if gpu else Budget(3_072, None if pack else 128)
        return cls(network, prepared, head, codec, quirks, accelerator, budget)

    @property
    def packed(self) -> bool:
        return self.budget.padding is None

    @property
    def precision(self) -> str:
        return (
            "fp32" if self.accelerator.mixed_precision == "no" else self.accelerator.mixed_precision
        )

    def logits(self, features: list[Feature]) -> torch.Tensor:
        """A row for each example, each real token of the input, or each token of the target."""
        # The distributed wrapper expects a backward pass after each forward one.
        run = self.prepared if self.network.training else self.network
        if self.packed:
            with self._shortcut(features):
                logits = _logits_of(run(**self._pack(features)))
            return logits.squeeze(0) if OBJECTIVES[self.head].per_token else logits
        inputs = self.pad(features)
        if self.head == "seq2seq":
            targets = self._stack(features, "target", self.network.config.pad_token_id)
            shifted = self.network.prepare_decoder_input_ids_from_labels(targets)
            logits = run(**inputs, decoder_input_ids=shifted, use_cache=False).logits
            return logits[self._mask(features, "target")]
        logits = _logits_of(run(**inputs))
        return (
            logits[inputs["attention_mask"].bool()] if OBJECTIVES[self.head].per_token else logits
        )

    def pad(self, features: list[Feature]) -> dict[str, torch.Tensor]:
        pad_id = self.network.config.pad_token_id
        inputs = {name: self._stack(features, name, 0) for name in self._extra_inputs()}
        return inputs | {
            "input_ids": self._stack(features, "input_ids", pad_id),
            "attention_mask": self._mask(features, "input_ids").long(),
        }

    def save(self, folder: Path) -> None:
        """Write a checkpoint that `from_pretrained` loads."""
        self.network.save_pretrained(folder)
        self.codec.save(folder)

    def _pack(self, features: list[Feature]) -> dict[str, Any]:
        lengths = [len(feature["input_ids"]) for feature in features]
        positions = torch.cat([torch.arange(length) for length in lengths])
        inputs = {
            name: torch.tensor([[item for feature in features for item in feature[name]]])
            for name in ("input_ids", *self._extra_inputs())
        }
        return inputs | {
            "position_ids": positions.unsqueeze(0) + self.quirks.first_position,
            "blocks": packing.Blocks.of(lengths, self.network.config.num_attention_heads),
        }

    def _shortcut(self, features: list[Feature]) -> AbstractContextManager[None]:
        if OBJECTIVES[self.head].per_token:
            return nullcontext()
        path = str(self.quirks.packs_through).format(last=self.network.config.num_hidden_layers - 1)
        lengths = [len(feature["input_ids"]) for feature in features]
        return packing.first_tokens_only(self.network.base_model.get_submodule(path), lengths)

    def _extra_inputs(self) -> tuple[str, ...]:
        # Tokenizers do not always list this input for a model that was pretrained with it.
        segments = getattr(self.network.config, "type_vocab_size", self.quirks.segments) > 1
        return ("token_type_ids",) if segments else ()

    def _stack(self, features: list[Feature], name: str, padding: int) -> torch.Tensor:
        rows = [torch.tensor(feature[name]) for feature in features]
        side = "left" if self.quirks.pads_left else "right"
        padded = pad_sequence(rows, batch_first=True, padding_value=padding, padding_side=side)
        return padded.to(self.accelerator.device)

    def _mask(self, features: list[Feature], name: str) -> torch.Tensor:
        return self._stack([{name: [True] * len(feature[name])} for feature in features], name, 0)


def _is_causal(config: Any) -> bool:
    return bool(getattr(config, "is_decoder", False))


def _logits_of(output: Any) -> torch.Tensor:
    if "start_logits" in output:
        return torch.stack([output.start_logits, output.end_logits], dim=-1)
    logits: torch.Tensor = output.logits
    return logits
