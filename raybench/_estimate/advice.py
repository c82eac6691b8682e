"""The `noise` for a job file that fits an estimate."""

import json
from collections import Counter
from dataclasses import dataclass

from raybench._estimate.estimate import Estimate
from raybench._noise.kinds import typing

DEFAULT_PROFILE = "typos.json"
#: A built-in kind fits if it would make this share of the edits that were measured.
_LEAST_FIT = 0.8
_TYPING = Counter(typing.SLIPS.tolist())
_MIXES = {kind: {kind: 1.0} for kind in ("keyboard", "delete", "insert", "swap")} | {
    "typing": {
        kind: _TYPING[getattr(typing, kind.upper())] / _TYPING.total()
        for kind in ("keyboard", "delete", "insert", "swap")
    }
}


@dataclass(frozen=True)
class Advice:
    #: The line for a job file.
    noise: str
    reason: str | None = None


def advise(estimate: Estimate, profile: str | None) -> Advice:
    """`profile` is the file that these texts' profile was saved to, if it was."""
    level = estimate.level_to_test
    if estimate.cannot_know:
        return Advice(
            _line("kind: speech" if estimate.level < 1 else "kind: chat", [0, 5, 10, 20]),
            "Write down what was meant for 300 of these texts, and run this again with "
            f"`--corrected COLUMN --save {DEFAULT_PROFILE}`. Until then, the kinds `speech` and "
            "`chat` stand for public transcripts and posts.",
        )
    if estimate.mix is not None and not level:
        return Advice(_line("kind: people", [0]))
    if not level:
        return Advice(
            _line("kind: people", [0, 1, 2]),
            "These texts give no level to go by: any unknown words may just be rare ones. People "
            "usually leave 1 to 2 edits in 100 characters, so test those levels.",
        )
    if profile:
        return Advice(_learned(profile, level))
    if estimate.mix is None or estimate.subjects is None:
        return Advice(_line("kind: people", [0, level]))
    # These kinds change only letters.
    letters, found = estimate.subjects["letter"], estimate.mix
    fits = {
        kind: sum(min(share, letters * found[edit]) for edit, share in mix.items())
        for kind, mix in _MIXES.items()
    }
    if fits[best := max(fits, key=fits.__getitem__)] >= _LEAST_FIT:
        return Advice(_line(f"kind: {best}", [0, level]))
    return Advice(
        _learned(DEFAULT_PROFILE, level),
        f"Run this again with `--save {DEFAULT_PROFILE}` to learn these errors, which predicts "
        "their cost better than any built-in kind.",
    )


def _learned(profile: str, level: float) -> str:
    return _line(f"kind: learned, profile: {json.dumps(profile, ensure_ascii=False)}", [0, level])


def _line(kind: str, levels: list[float]) -> str:
    return f"noise: {{{kind}, levels: [{', '.join(f'{level:g}' for level in levels)}]}}"
