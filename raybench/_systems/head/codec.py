"""Loading a checkpoint's tokenizer."""

from pathlib import Path

import transformers

from raybench._errors import InputError
from raybench._models.architectures import architecture, tokenizer_options
from raybench._models.facts import HeadName
from raybench._models.soundness import NO_VOCABULARY
from raybench._systems.head.by_task import Codec
from raybench._training.recipe import Settings


def load_codec(folder: Path, head: HeadName, labels: tuple[str, ...], settings: Settings) -> Codec:
    """The tokenizer, with `max_length` lowered to what the model has positions for."""
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        folder, trust_remote_code=False, **tokenizer_options(head)
    )
    if not tokenizer.get_vocab().keys() - {*tokenizer.all_special_tokens, "▁"}:
        raise InputError(NO_VOCABULARY)
    quirks = architecture(config.model_type)
    max_length = settings.max_length
    # T5 and XLNet have relative positions, and no limit.
    if (positions := getattr(config, "max_position_embeddings", -1)) > 0:
        max_length = min(max_length, positions - quirks.first_position)
    return Codec(tokenizer, max_length, labels, settings.max_summary_length, quirks.summary_prefix)
