"""A short stretch of a text as it was written and as it was typed, with the differences marked."""

from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

LENGTH = 220
#: Aligning takes quadratic time, so it stops this far past the excerpt.
_OVERRUN = 20_000

#: Some text, and whether a typo touched it. An empty piece marks where letters were left out.
Piece = tuple[str, bool]


@dataclass(frozen=True)
class Excerpt:
    written: list[Piece]
    typed: list[Piece]

    @property
    def has_typos(self) -> bool:
        return self.written != self.typed


def excerpt(written: str, typed: str, focus: int = 0) -> Excerpt:
    """About `LENGTH` characters, in whole words, around the character at `focus`."""
    start = max(min(focus - LENGTH // 2, len(written) - LENGTH), 0)
    end = start + LENGTH
    # A text with no spaces near the cut is cut inside a word.
    start = written.rfind(" ", max(start - 30, 0), start) + 1 or start
    end = max(written.find(" ", end, end + 30), end)

    old: list[Piece] = []
    new: list[Piece] = []
    cut = end + _OVERRUN
    typed_cut = cut * len(typed) // len(written) if cut < len(written) else None
    for edit in Levenshtein.opcodes(written[:cut], typed[:typed_cut]):
        if edit.tag == "insert":
            if start <= edit.src_start <= end:
                new.append((typed[edit.dest_start : edit.dest_end][:LENGTH], True))
        elif (first := max(edit.src_start, start)) < (last := min(edit.src_end, end)):
            old.append((written[first:last], edit.tag != "equal"))
            if edit.tag == "delete":
                new.append(("", True))
            else:
                shift = edit.dest_start - edit.src_start
                new.append((typed[first + shift : last + shift], edit.tag != "equal"))
    before = [("… ", False)] if start > 0 else []
    after = [(" …", False)] if end < len(written) else []
    return Excerpt(before + old + after, before + new + after)
