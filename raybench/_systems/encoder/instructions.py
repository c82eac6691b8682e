"""Code that answers as a transformer did here, without raybench. Writing it needs no torch."""

from collections.abc import Mapping
from inspect import getsource
from pathlib import Path
from pprint import pformat
from string import Template
from types import SimpleNamespace
from typing import Any

from raybench._systems.abilities import Instructions
from raybench._systems.encoder.heads.base import Head
from raybench._systems.encoder.heads.qa import LONGEST_ANSWER
from raybench._systems.encoder.heads.summarization import DECODING
from raybench._systems.encoder.heads.tokens import centres, windows
from raybench._systems.pretrained.architectures import architecture, tokenizer_options
from raybench._systems.pretrained.facts import AUTO_CLASSES
from raybench._systems.pretrained.resolving import Pretrained

_SNIPPETS = Path(__file__).with_name("snippets")


def encoder_instructions(
    head: Head,
    config: Mapping[str, Any],
    labels: tuple[str, ...],
    max_length: int,
    max_summary_length: int | None,
    beams: int | None,
    base: Pretrained | None = None,
) -> Instructions:
    """`config` is the content of its config.json. With a `base`, the folder holds an adapter."""
    quirks = architecture(config["model_type"])
    is_named = dict(enumerate(labels)) == {
        int(index): label for index, label in config.get("id2label", {}).items()
    }
    reading = "truncate" if head.truncates else "windows"
    weights, place = _weights(base)
    names = *weights, "load", reading, *(["labels"] if head.picks_a_label else []), head.name
    snippet = "".join((_SNIPPETS / f"{name}.txt").read_text() for name in names)
    lengths = {"num_beams": beams, "max_new_tokens": max_summary_length}
    code = Template(snippet).substitute(
        place,
        auto_class=AUTO_CLASSES[head.name][0],
        tokenizer_options="".join(f", {k}={v}" for k, v in tokenizer_options(head.name).items()),
        max_length=max_length,
        first_position=quirks.first_position,
        has_segments=quirks.has_segments(SimpleNamespace(**config)),
        windows=f"{getsource(windows)}\n\n{getsource(centres)}",
        labels="model.config.id2label" if is_named else list(labels),
        longest_answer=LONGEST_ANSWER,
        decoding=pformat(DECODING | lengths, sort_dicts=False),
        prefix=repr(quirks.summary_prefix),
    )
    imports = "" if head.truncates else "from itertools import pairwise\n\n"
    return Instructions(("torch", "transformers", *(["peft"] if base else [])), imports + code)


def _weights(base: Pretrained | None) -> tuple[list[str], dict[str, str]]:
    """The snippets that load the weights, and what they need to know of an adapter's base."""
    if not base:
        return ["whole"], {}
    if not base.local:
        return ["adapter"], {"base": f"{base.path!r}, revision={base.revision!r}"}
    facts = {"path": base.path, "files": base.files, "digest": base.revision}
    return ["check_base", "adapter"], {"base": "BASE"} | {key: repr(facts[key]) for key in facts}
