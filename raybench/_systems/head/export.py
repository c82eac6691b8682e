"""Writing a transformer for use without raybench, with code that answers as it did here."""

from pathlib import Path
from pprint import pformat
from string import Template

from raybench._models.architectures import architecture, tokenizer_options
from raybench._models.facts import AUTO_CLASSES
from raybench._systems.base import Usage
from raybench._systems.head.by_task import Head
from raybench._systems.head.by_task.qa import LONGEST_ANSWER
from raybench._systems.head.codec import load_codec
from raybench._systems.head.loading import PROBLEM_TYPES, load_network
from raybench._systems.head.predict import DECODING
from raybench._systems.head.spec import HeadSystem
from raybench._systems.hosting import loading_quietly

_SNIPPETS = Path(__file__).with_name("snippets")


def export_head(system: HeadSystem, head: Head, source: Path, folder: Path) -> Usage:
    # Saved anew and not copied, because a user's folder may hold examples beside the weights.
    with loading_quietly():
        codec = load_codec(source, head.name, system.labels, system.settings)
        network = load_network(source, head.name, codec, seed=None, kept=None, attention=None)
        network.config.problem_type = PROBLEM_TYPES.get(head.name, network.config.problem_type)
        network.save_pretrained(folder)
        codec.save(folder)

    config = network.config
    has_segments = architecture(config.model_type).has_segments(config)
    is_named = tuple(config.id2label.values()) == system.labels
    lengths = {"num_beams": system.beams, "max_new_tokens": codec.max_summary_length}
    snippet = "".join((_SNIPPETS / f"{name}.txt").read_text() for name in ("load", head.name))
    code = Template(snippet).substitute(
        auto_class=AUTO_CLASSES[head.name][0],
        tokenizer_options="".join(f", {k}={v}" for k, v in tokenizer_options(head.name).items()),
        options={"max_length": codec.max_length, "return_token_type_ids": has_segments},
        labels="model.config.id2label" if is_named else list(system.labels),
        longest_answer=LONGEST_ANSWER,
        decoding=pformat(DECODING | lengths, sort_dicts=False),
        prefix=repr(codec.summary_prefix),
    )
    cut = (
        f"This code reads the first {codec.max_length} tokens. The scores below come from reading "
        "a longer text in overlapping windows, so on such a text its answers can differ."
    )
    return Usage(("torch", "transformers"), code, notes=() if head.truncates else (cut,))
