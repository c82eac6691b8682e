"""A transformer with its head: loading it, running it on some features, and saving it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch.nn.utils.rnn import pad_sequence

from raybench._batching import Batcher
from raybench._systems.encoder import beams, cpu_attention
from raybench._systems.encoder.dropout import speed_up_dropout
from raybench._systems.encoder.heads.base import Codec
from raybench._systems.encoder.loading import load_network, output_layer
from raybench._systems.encoder.lora import Lora, save_adapter
from raybench._systems.encoder.packing import (
    PackedNetwork,
    can_be_packed,
    logits_of,
    packed_network,
)
from raybench._systems.matmul import speed_up_matmul
from raybench._systems.pretrained.architectures import Architecture, architecture
from raybench._systems.pretrained.facts import HeadName
from raybench._systems.pretrained.loading import DTYPES, load_config, precision_for
from raybench._training.batching import token_batcher
from raybench._training.device import new_accelerator, to_device, without_cudnn_attention
from raybench._training.features import Feature
from raybench._training.objectives import OBJECTIVES
from raybench._training.recipe import Settings


@dataclass
class Model:
    network: Any
    #: Runs the network on packed examples. None if its architecture cannot be packed.
    packing: PackedNetwork | None
    head: HeadName
    codec: Codec
    quirks: Architecture
    accelerator: Accelerator
    batcher: Batcher
    #: Whether it takes a GPU's code path. A CPU does so under RAYBENCH_LOGICAL_GPUS.
    as_gpu: bool
    #: Under LoRA, peft's model around the network.
    adapted: Any = None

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
        lora: Lora | None = None,
        gpu: bool = False,
        as_gpu: bool = False,
        pack: bool = True,
    ) -> "Model":
        """With a seed, the model is ready to train. `load_network` explains `kept`.

        With `lora` and no seed, `folder` holds a trained adapter.
        """
        config, as_gpu = load_config(folder), gpu or as_gpu
        quirks = architecture(config.model_type)
        precision = precision_for(config.model_type, settings.precision, gpu=gpu)
        accelerator = new_accelerator(precision, gpu=gpu)
        pack, attention = pack and can_be_packed(config), None
        if pack and not as_gpu and quirks.packing != "xlnet":
            attention = cpu_attention.NAME
        elif pack and head == "seq2seq":
            attention = beams.NAME
        load = partial(load_network, folder, head, codec, seed, kept, attention)
        # Loaded in fp32, a large model would first take twice the memory that it needs.
        network = load(base=lora.base, dtype="auto") if lora else load()
        saved = folder if seed is None else None
        adapted = lora and lora.adapt(network, head, DTYPES[precision], saved)
        if not as_gpu:
            speed_up_dropout(network)
        # This sets the device and the precision. `GradientAverager` joins the workers.
        accelerator.prepare_model(network, evaluation_mode=True)
        speed_up_matmul(network)
        packing = packed_network(network, head, accelerator) if pack else None
        batcher = token_batcher(gpu=as_gpu, packed=pack and not as_gpu)
        return cls(network, packing, head, codec, quirks, accelerator, batcher, as_gpu, adapted)

    @property
    def packed(self) -> bool:
        """Whether `logits` packs. A GPU packs only in the steps that a check has allowed."""
        return self.packing is not None and not self.as_gpu

    @property
    def token_embeddings(self) -> Any:
        return self.network.get_input_embeddings()

    @property
    def output_weights(self) -> list[torch.nn.Parameter]:
        # A decoder's last layer is pretrained, and often is the embeddings too.
        return [] if self.head == "seq2seq" else list(output_layer(self.network).parameters())

    @property
    def takes_sparse_gradients(self) -> bool:
        return self.packed and not self.adapted and not self.network.config.is_encoder_decoder

    @property
    def precision(self) -> str:
        return str(self.accelerator.mixed_precision).replace("no", "fp32")

    @without_cudnn_attention()
    def logits(self, features: list[Feature]) -> torch.Tensor:
        """A row for each example, each real token of the input, or each token of the target."""
        if self.packing and self.packed:
            return self.packing.logits_on_cpu(features)
        return self._padded_logits(features)

    def recompute_activations(self) -> bool:
        # Packing relies on hooks, which are gone by the time that a layer would run again.
        network = self.network
        if self.packed or network.is_activation_checkpointing:
            return False
        if network.supports_gradient_checkpointing:
            network.activation_checkpointing_enable()
            self.batcher = token_batcher(gpu=self.as_gpu, packed=False)
        return bool(network.is_activation_checkpointing)

    def pad(self, features: list[Feature]) -> dict[str, torch.Tensor]:
        inputs = {name: self._stack(features, name, 0) for name in self._extra_inputs()}
        inputs["input_ids"] = self._stack(features, "input_ids", self.network.config.pad_token_id)
        inputs["attention_mask"] = self._mask(features, "input_ids").long()
        return {name: to_device(inputs[name], self.accelerator.device) for name in inputs}

    def save(self, folder: Path) -> None:
        """Write a model that `from_pretrained` loads, or under LoRA only its adapter and head."""
        if self.adapted:
            save_adapter(self.adapted, folder)
        else:
            self.network.save_pretrained(folder)
        self.codec.save(folder)

    def _padded_logits(self, features: list[Feature]) -> torch.Tensor:
        inputs = self.pad(features)
        if self.quirks.takes_4d_mask and not _is_causal(self.network.config):
            # Given the usual mask, transformers waits for a GPU to tell whether there is padding.
            mask = inputs.pop("attention_mask")
            if len({len(feature["input_ids"]) for feature in features}) > 1:
                inputs["attention_mask"] = torch.where(mask[:, None, None] == 1, 0.0, -torch.inf)
        if self.head == "seq2seq":
            targets = self._stack(features, "target", self.network.config.pad_token_id)
            # transformers shifts with operations that would wait for a GPU.
            shifted = self.network.prepare_decoder_input_ids_from_labels(targets)
            inputs["decoder_input_ids"] = to_device(shifted, self.accelerator.device)
            logits = self.network(**inputs, use_cache=False).logits
            return self._real_tokens(logits, features, "target")
        logits = logits_of(self.network(**inputs))
        if OBJECTIVES[self.head].per_token:
            return self._real_tokens(logits, features, "input_ids")
        return logits

    def _real_tokens(
        self, logits: torch.Tensor, features: list[Feature], name: str
    ) -> torch.Tensor:
        # Indexing with the mask itself would wait for a GPU to count it.
        places = self._mask(features, name).flatten().nonzero().squeeze(1)
        return logits.flatten(0, 1).index_select(0, to_device(places, logits.device))

    def _extra_inputs(self) -> tuple[str, ...]:
        return ("token_type_ids",) if self.quirks.has_segments(self.network.config) else ()

    def _stack(self, features: list[Feature], name: str, padding: int) -> torch.Tensor:
        rows = [torch.from_numpy(np.array(feature[name])) for feature in features]
        side = "left" if self.quirks.pads_left else "right"
        return pad_sequence(rows, batch_first=True, padding_value=padding, padding_side=side)

    def _mask(self, features: list[Feature], name: str) -> torch.Tensor:
        return self._stack([{name: [True] * len(feature[name])} for feature in features], name, 0)


def _is_causal(config: Any) -> bool:
    return bool(getattr(config, "is_decoder", False))
