"""The work of fine-tuning or testing a transformer, estimated before any text is tokenised."""

from typing import TYPE_CHECKING

from raybench._systems.head.by_task import Head
from raybench._systems.work import TextSize, Work, training_work

if TYPE_CHECKING:
    from raybench._systems.head.spec import HeadSystem

_SPECIAL_TOKENS = 2
#: A decoder has cross-attention and the vocabulary's matrix as well as an encoder's matrices.
_DECODER_SIZE = 2
#: Of `max_summary_length`, and the summaries that are decoded together.
_SUMMARY_SHARE, _DECODED_AT_ONCE = 0.7, 32


def estimate_work(system: "HeadSystem", head: Head, text: TextSize, *, training: bool) -> Work:
    tokens = text.tokens + _SPECIAL_TOKENS * text.examples
    if head.truncates:
        tokens = min(tokens, text.examples * system.settings.max_length)
    written = text.examples * _SUMMARY_SHARE * (system.settings.max_summary_length or 0)
    # Two operations for each weight and token. A checkpoint has four bytes for each weight.
    weights = system.model.matrix_weights or system.size / 4
    reading, writing = 2 * weights * tokens, 2 * weights * written * _DECODER_SIZE

    if training:
        return training_work(system.training_recipe, text.examples, reading + writing, system.size)
    beams = system.beams or 1
    steps_decoding = written * beams / _DECODED_AT_ONCE
    return Work(reading + writing * beams, steps_decoding, steps_decoding * system.size)
