"""From a noise's settings to the `Noise`, and `add_noise`, which applies one to a list."""

from collections.abc import Iterable, Mapping, Set
from functools import cache
from numbers import Integral
from pathlib import Path

import numpy as np
import pyarrow as pa

from raybench._errors import InputError, suggest
from raybench._noise.keep import check_patterns
from raybench._noise.kinds import KINDS
from raybench._noise.layout import load_layout
from raybench._noise.learned.noise import LearnedNoise
from raybench._noise.learned.profile import Profile, read_profile
from raybench._noise.levels import check_level
from raybench._noise.lookup import LookupTable
from raybench._noise.noise import Noise
from raybench._noise.wordlist import load_words

UNITS = ("characters", "letters")
LEARNED = "learned"
#: The kinds that are built-in profiles, measured on public pairs.
CHANNELS = ("people", "chat", "speech", "scan")
KIND_NAMES = (*KINDS, *CHANNELS, LEARNED)


def load_noise(
    kind: str = "keyboard",
    layout: str | Path = "qwerty",
    per: str = "characters",
    words: str | Path | None = None,
    folder: Path = Path(),
    keep: str | Iterable[str] | None = None,
    profile: str | Path | None = None,
) -> Noise:
    """Check the settings, and read the files that they name, relative to `folder`."""
    for name, value, choices in ("kind", kind, KIND_NAMES), ("per", per, UNITS):
        if value not in choices:
            raise InputError(f"{name} {value!r} is unknown. {suggest(str(value), choices)}")
    if words is not None and kind != "misspelling":
        raise InputError(f"kind {kind!r} takes no words. Remove words, or use kind 'misspelling'.")
    if (kind == LEARNED) != (profile is not None):
        raise InputError(
            "kind 'learned' and a profile go together. Give both or neither. "
            "`raybench estimate FILE --corrected COLUMN --save PROFILE.json` makes a profile."
        )
    if kind not in KINDS and per != "characters":
        raise InputError(f"kind {kind!r} changes more than letters. Remove `per`.")
    table = load_layout(layout, folder)
    if kind not in KINDS:
        learned = _built_in(kind) if profile is None else read_profile(folder / profile)
        return LearnedNoise(kind, per, table, check_patterns(keep), profile=learned)
    if isinstance(source := KINDS[kind].table, LookupTable):
        table = source
    elif source == "words":
        table = load_words(words, folder)
    elif source == "letters":
        table = LookupTable.of(dict.fromkeys(table.options, ()))
    return Noise(kind, per, table, check_patterns(keep))


def add_noise(
    texts: Iterable[str],
    level: float,
    *,
    kind: str = "keyboard",
    layout: str = "qwerty",
    per: str = "characters",
    seed: int = 0,
    keep: str | Iterable[str] | None = None,
    profile: str | Path | None = None,
) -> list[str]:
    """Return the texts with `level` typos per 100 characters (or letters, with per="letters").

    A text's typos depend on the seed and on its index in the list. Those at a lower level are a
    subset of those at a higher one. `layout` is a built-in name or the path of a layout file.
    `keep` is one or more regular expressions, whose matches get no typos. `profile` is the file
    that kind="learned" needs, from `raybench estimate --save`.
    """
    level = check_level(level)
    if isinstance(seed, bool) or not isinstance(seed, Integral):
        raise InputError(f"seed {seed!r} is not an integer. Give a whole number, such as 0.")
    noise, array = load_noise(kind, layout, per, keep=keep, profile=profile), _to_arrow(texts)
    edited = noise.apply(array, level, seed=seed, split="", field="", rows=np.arange(len(array)))
    return edited.texts.to_pylist()


@cache
def _built_in(kind: str) -> Profile:
    return read_profile(Path(__file__).with_name("profiles") / f"{kind}.json")


def _to_arrow(texts: Iterable[str]) -> pa.Array:
    # Iterating over a mapping or a data frame gives its keys, and a set has no fixed order.
    unordered = isinstance(texts, Mapping | Set) or hasattr(texts, "columns")
    if unordered or isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError(
            f"texts must be a list of strings, not {type(texts).__name__}. "
            "For one text, pass [text]; for a table, pass one column."
        )
    items = texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else list(texts)
    # Arrow would accept None and bytes.
    if not all(issubclass(found, str) for found in set(map(type, items))):
        index = next(index for index, item in enumerate(items) if not isinstance(item, str))
        raise InputError(
            f"texts[{index}] is {items[index]!r:.40}, not a string. Remove it or make it a string."
        )
    try:
        return pa.array(items, pa.string())
    except UnicodeEncodeError as error:
        raise InputError(
            f"texts[{items.index(error.object)}] holds a lone surrogate at character "
            f"{error.start}, which is not valid Unicode. Decode its source with the right encoding."
        ) from None
