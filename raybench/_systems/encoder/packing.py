"""Packing: examples run end to end in a few rows, so that a pass has next to no padding.

Only attention mixes tokens, so only attention and the positions must know where an example ends.
Each family of architectures is told that in its own way.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from raybench._systems.encoder.cpu_attention import Blocks
from raybench._systems.pretrained.architectures import Architecture, architecture
from raybench._systems.pretrained.facts import HeadName
from raybench._training.device import Arrays, Tensors, to_tensors, without_cudnn_attention
from raybench._training.features import Feature, joined
from raybench._training.objectives import OBJECTIVES
from raybench._training.shapes import Layout, one_row, tight_rows

#: A token's owner is the number of its example. Padding has this one.
_PADDING = -1


@dataclass
class PackedNetwork(ABC):
    """The `Packing` of a transformer with a head."""

    network: Any
    head: HeadName
    accelerator: Accelerator

    def lengths(self, features: list[Feature]) -> np.ndarray:
        return np.array([[len(feature["input_ids"])] for feature in features])

    def inputs(self, features: list[Feature], layout: Layout) -> Arrays:
        config = self.network.config
        inputs = {
            "input_ids": layout.spread(0, joined(features, "input_ids"), config.pad_token_id),
            "positions": layout.spread(0, layout.positions(0), 0),
            "owners": _owners(layout, 0),
            "outputs": layout.places(-1) if self._per_token else self._pooled_places(layout),
        }
        if self._quirks.has_segments(config):
            inputs["token_type_ids"] = layout.spread(0, joined(features, "token_type_ids"), 0)
        return inputs

    def most_outputs(self, layout: Layout, examples: int) -> int:
        return layout.shape.rows * layout.shape.widths[-1] if self._per_token else examples

    @without_cudnn_attention()
    def logits(self, inputs: Tensors) -> torch.Tensor:
        with self.accelerator.autocast():
            return self._logits(inputs).float()

    def logits_on_cpu(self, features: list[Feature]) -> torch.Tensor:
        """A CPU gains nothing from fixed shapes, so each call takes the tightest one."""
        layout = tight_rows(self.lengths(features))
        return self.logits(to_tensors(self.inputs(features, layout), self.accelerator.device))

    def layers(self) -> list[torch.nn.Module]:
        stacks = {
            name: module
            for name, module in self.network.named_modules()
            if isinstance(module, torch.nn.ModuleList)
        }
        outermost = (name for name in stacks if not name.startswith(tuple(f"{s}." for s in stacks)))
        return [layer for name in outermost for layer in stacks[name]]

    @abstractmethod
    def _logits(self, inputs: Tensors) -> torch.Tensor: ...

    def _pooled_places(self, layout: Layout) -> np.ndarray:
        """Where the token lies that a classifier reads in each example. By default, the last."""
        places: np.ndarray = layout.starts[:, 0] + layout.lengths[:, 0] - 1
        return places

    @property
    def _quirks(self) -> Architecture:
        return architecture(self.network.config.model_type)

    @property
    def _per_token(self) -> bool:
        return OBJECTIVES[self.head].per_token or self.head == "seq2seq"


class _Encoder(PackedNetwork):
    def layers(self) -> list[torch.nn.Module]:
        # A compiled layer would not see the hook that `_run` puts inside it.
        return [layer for layer in super().layers() if self._pooling not in layer.modules()]

    def _run(self, inputs: Tensors, **arguments: Any) -> torch.Tensor:
        arguments |= {
            name: inputs[name] for name in inputs.keys() & {"input_ids", "token_type_ids"}
        }
        if self._per_token:
            return _at(inputs["outputs"], logits_of(self.network(**arguments)))
        with _passing_on_only(inputs["outputs"], self._pooling):
            return logits_of(self.network(**arguments))

    @property
    def _pooling(self) -> torch.nn.Module:
        path = self._quirks.pools_after.format(last=self.network.config.num_hidden_layers - 1)
        module: torch.nn.Module = self.network.base_model.get_submodule(path)
        return module


class _Bert(_Encoder):
    """It and its relatives take a mask, and positions that start again with each example."""

    def logits_on_cpu(self, features: list[Feature]) -> torch.Tensor:
        """One row with no padding at all, in which attention goes by blocks and not by a mask."""
        layout = one_row(self.lengths(features))
        inputs = to_tensors(self.inputs(features, layout), self.accelerator.device)
        lengths = layout.lengths[layout.starts[:, 0].argsort(), 0].tolist()
        blocks = Blocks.of(lengths, self.network.config.num_attention_heads)
        # Given a mask of four dimensions, transformers builds none of its own.
        return self._attending(inputs, attention_mask=torch.zeros(1, 1, 1, 1), blocks=blocks)

    def _logits(self, inputs: Tensors) -> torch.Tensor:
        return self._attending(inputs, attention_mask=_mask(inputs["owners"], inputs["owners"]))

    def _attending(self, inputs: Tensors, **attention: Any) -> torch.Tensor:
        positions = inputs["positions"] + self._quirks.first_position
        return self._run(inputs, position_ids=positions, **attention)

    def _pooled_places(self, layout: Layout) -> np.ndarray:
        return layout.starts[:, 0]


class _XLNet(_Encoder):
    """Its positions are relative, and its mask for permutations can keep examples apart."""

    def _logits(self, inputs: Tensors) -> torch.Tensor:
        apart = _apart(inputs["owners"], inputs["owners"])
        return self._run(inputs, perm_mask=apart.float(), use_mems=False)


class _EncoderDecoder(PackedNetwork):
    """T5 and BART. Unless the head writes a summary, the decoder reads the input again."""

    def lengths(self, features: list[Feature]) -> np.ndarray:
        sides = ["input_ids", "target"] if self.head == "seq2seq" else ["input_ids"]
        return np.array([[len(feature[side]) for side in sides] for feature in features])

    def inputs(self, features: list[Feature], layout: Layout) -> Arrays:
        config, positions = self.network.config, layout.positions(-1)
        read = joined(features, "target" if self.head == "seq2seq" else "input_ids")
        shifted = np.where(positions == 0, config.decoder_start_token_id, np.roll(read, 1))
        return super().inputs(features, layout) | {
            "decoder_input_ids": layout.spread(-1, shifted, config.pad_token_id),
            "decoder_positions": layout.spread(-1, positions, 0),
            "decoder_owners": _owners(layout, -1),
        }

    def _logits(self, inputs: Tensors) -> torch.Tensor:
        network, outputs = self.network, inputs["outputs"]
        owners, decoder_owners = inputs["owners"], inputs["decoder_owners"]
        own = {"input_ids": inputs["input_ids"], "attention_mask": _mask(owners, owners)}
        if self.head == "token":
            # Only T5 has this head, which has no decoder.
            return _at(outputs, network(**own).logits)
        with ExitStack() as hooks:
            hooks.enter_context(_with_positions(network.get_encoder(), inputs["positions"]))
            hooks.enter_context(_with_positions(network.get_decoder(), inputs["decoder_positions"]))
            # The network would give the encoder the mask that the decoder has over the input.
            arguments = {
                "encoder_outputs": network.get_encoder()(**own),
                "attention_mask": _mask(decoder_owners, owners),
                "decoder_input_ids": inputs["decoder_input_ids"],
                "decoder_attention_mask": _mask(decoder_owners, decoder_owners, causal=True),
                "use_cache": False,
            }
            hooks.enter_context(_passing_on_only(outputs, network.get_decoder()))
            if self._per_token:
                return logits_of(network(**arguments)).squeeze(1)
            # Its own classifier would wait for the device to find each example's last token.
            states = network.base_model(**arguments).last_hidden_state
            logits: torch.Tensor = network.classification_head(states.squeeze(1))
            return logits


def packed_network(network: Any, head: HeadName, accelerator: Accelerator) -> PackedNetwork:
    families: dict[str | None, type[PackedNetwork]] = {
        "bert": _Bert,
        "xlnet": _XLNet,
        "encoder-decoder": _EncoderDecoder,
    }
    return families[architecture(network.config.model_type).packing](network, head, accelerator)


def can_be_packed(config: Any) -> bool:
    """Not with settings that make attention or pooling unusual, or that skip layers at random."""
    unusual = ("is_decoder", "encoder_layerdrop", "decoder_layerdrop", "bi_data")
    return (
        architecture(config.model_type).packing is not None
        and not any(getattr(config, name, False) for name in unusual)
        and getattr(config, "summary_type", "last") == "last"
    )


def logits_of(output: Any) -> torch.Tensor:
    if "start_logits" in output:
        return torch.stack([output.start_logits, output.end_logits], dim=-1)
    logits: torch.Tensor = output.logits
    return logits


def _owners(layout: Layout, side: int) -> np.ndarray:
    examples = np.arange(len(layout.lengths)).repeat(layout.lengths[:, side])
    return layout.spread(side, examples, _PADDING)


def _apart(queries: torch.Tensor, keys: torch.Tensor) -> torch.Tensor:
    """True where two tokens have different owners. Padding sees all, or its softmax is NaN."""
    return (queries[:, :, None] != keys[:, None]) & (queries != _PADDING)[:, :, None]


def _mask(queries: torch.Tensor, keys: torch.Tensor, *, causal: bool = False) -> torch.Tensor:
    """An additive attention mask. It has the scores' dtype, or each layer would convert it."""
    hidden, device = _apart(queries, keys), queries.device.type
    if causal:
        hidden |= torch.ones_like(hidden).triu(1)
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
    return torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -torch.inf).unsqueeze(1)


def _at(places: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    return rows.flatten(0, 1).index_select(0, places)


def _passing_on_only(places: torch.Tensor, module: torch.nn.Module) -> AbstractContextManager[Any]:
    """Make a module pass on only some tokens, as a batch of one-token examples.

    The head then works unchanged, and all that follows the module runs on those tokens alone.
    """

    def hook(_module: torch.nn.Module, _inputs: Any, output: Any) -> Any:
        if isinstance(output, torch.Tensor):
            return _at(places, output)[:, None]
        if isinstance(output, tuple):
            return (_at(places, output[0])[:, None], *output[1:])
        output.last_hidden_state = _at(places, output.last_hidden_state)[:, None]
        return output

    return module.register_forward_hook(hook)


@contextmanager
def _with_positions(stack: torch.nn.Module, positions: torch.Tensor) -> Iterator[None]:
    """BART takes no positions, but its table of them does. T5's are relative, and need nothing."""
    if (table := getattr(stack, "embed_positions", None)) is None:
        yield
        return
    with (
        table.register_forward_pre_hook(
            lambda _, given, named: (given, named | {"position_ids": positions}), with_kwargs=True
        ),
        table.register_forward_hook(lambda _table, _given, output: output[0]),
    ):
        yield
