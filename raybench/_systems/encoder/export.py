"""Writing a transformer for use without raybench, with code that answers as it did here."""

from pathlib import Path
from pprint import pformat
from string import Template

from raybench._systems.abilities import Instructions
from raybench._systems.encoder.heads.base import Codec, Head
from raybench._systems.encoder.heads.qa import LONGEST_ANSWER
from raybench._systems.encoder.loading import PROBLEM_TYPES, load_network
from raybench._systems.encoder.predict import DECODING
from raybench._systems.pretrained.architectures import architecture, tokenizer_options
from raybench._systems.pretrained.facts import AUTO_CLASSES
from raybench._systems.pretrained.loading import loading_quietly

_SNIPPETS = Path(__file__).with_name("snippets")


def export_encoder(
    head: Head, codec: Codec, beams: int | None, source: Path, folder: Path
) -> Instructions:
    # Saved anew and not copied, because a user's folder may hold examples beside the weights.
    with loading_quietly():
        network = load_network(source, head.name, codec)
        network.config.problem_type = PROBLEM_TYPES.get(head.name, network.config.problem_type)
        network.save_pretrained(folder)
        codec.save(folder)

    config = network.config
    has_segments = architecture(config.model_type).has_segments(config)
    is_named = tuple(config.id2label.values()) == codec.labels
    lengths = {"num_beams": beams, "max_new_tokens": codec.max_summary_length}
    snippet = "".join((_SNIPPETS / f"{name}.txt").read_text() for name in ("load", head.name))
    code = Template(snippet).substitute(
        auto_class=AUTO_CLASSES[head.name][0],
        tokenizer_options="".join(f", {k}={v}" for k, v in tokenizer_options(head.name).items()),
        options={"max_length": codec.max_length, "return_token_type_ids": has_segments},
        labels="model.config.id2label" if is_named else list(codec.labels),
        longest_answer=LONGEST_ANSWER,
        decoding=pformat(DECODING | lengths, sort_dicts=False),
        prefix=repr(codec.summary_prefix),
    )
    cut = (
        f"This code reads the first {codec.max_length} tokens. The scores below come from reading "
        "a longer text in overlapping windows, so on such a text its answers can differ."
    )
    return Instructions(("torch", "transformers"), code, notes=() if head.truncates else (cut,))
