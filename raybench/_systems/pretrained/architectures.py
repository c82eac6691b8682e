"""The quirks of each architecture, by the `model_type` of its config."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Architecture:
    #: XLNet's classifier reads the last token, so padding must come first.
    pads_left: bool = False
    #: How many kinds of segment the model tells apart, where its config does not say.
    segments: int = 1
    #: RoBERTa counts positions from 2, which also shortens its longest input.
    first_position: int = 0
    #: BART's table of positions has two more rows than its config says.
    spare_positions: int = 0
    #: T5 and Gemma 3 were pretrained in bf16, and their activations overflow fp16.
    overflows_fp16: bool = False
    summary_prefix: str = ""
    #: Whether the model adds a mask of four dimensions to its attention scores as it is.
    takes_4d_mask: bool = False
    #: How it keeps packed examples apart, where they give exactly the results of padded ones.
    packing: Literal["bert", "xlnet", "encoder-decoder"] | None = None
    #: The module of an encoder after which a classifier needs only one token of each example.
    pools_after: str = ""

    def has_segments(self, config: object) -> bool:
        """Whether it was pretrained with `token_type_ids`, which its tokenizer may not list."""
        return bool(getattr(config, "type_vocab_size", self.segments) > 1)


_BERT = Architecture(
    takes_4d_mask=True, packing="bert", pools_after="encoder.layer.{last}.attention"
)
_ROBERTA = replace(_BERT, first_position=2)
_T5 = Architecture(overflows_fp16=True, summary_prefix="summarize: ")

ARCHITECTURES = {
    # ALBERT runs one layer many times, so it has no last layer to cut short.
    "albert": replace(_BERT, pools_after="encoder"),
    "bart": Architecture(spare_positions=2, packing="encoder-decoder"),
    "bert": _BERT,
    "camembert": Architecture(first_position=2),
    "distilbert": replace(_BERT, pools_after="transformer.layer.{last}.sa_layer_norm"),
    "gemma3": Architecture(overflows_fp16=True),
    "gemma3_text": Architecture(overflows_fp16=True),
    "longformer": Architecture(first_position=2),
    "mpnet": Architecture(first_position=2),
    "mt5": _T5,
    "roberta": _ROBERTA,
    "t5": replace(_T5, takes_4d_mask=True, packing="encoder-decoder"),
    "xlm-roberta": _ROBERTA,
    "xlnet": Architecture(pads_left=True, segments=3, packing="xlnet"),
}


def architecture(model_type: str) -> Architecture:
    return ARCHITECTURES.get(model_type, Architecture())


def tokenizer_options(head: str) -> dict[str, bool]:
    """Byte-level tokenizers cut pre-split words wrongly unless each word has its space before it.

    That holds for RoBERTa, BART and GPT-2 alike, and other tokenizers ignore the option.
    """
    return {"add_prefix_space": True} if head == "token" else {}
