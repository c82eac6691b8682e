"""The table of noise kinds. A released kind's output never changes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from raybench._noise.edits import Splices
from raybench._noise.kinds import delete, insert, keyboard, misspelling, ocr, swap, typing
from raybench._noise.lookup import LookupTable
from raybench._noise.request import EditRequest


@dataclass(frozen=True)
class NoiseKind:
    typos: Callable[[EditRequest], Splices]
    #: The layout's neighbours, only its letters, the list of misspellings, or a table of its own.
    table: Literal["neighbours", "letters", "words"] | LookupTable

    @property
    def uses_layout(self) -> bool:
        return self.table in ("neighbours", "letters")


KINDS = {
    "keyboard": NoiseKind(keyboard.typos, "neighbours"),
    "delete": NoiseKind(delete.typos, "letters"),
    "insert": NoiseKind(insert.typos, "neighbours"),
    "swap": NoiseKind(swap.typos, "letters"),
    "typing": NoiseKind(typing.typos, "neighbours"),
    "ocr": NoiseKind(ocr.typos, ocr.LOOK_ALIKES),
    "misspelling": NoiseKind(misspelling.typos, "words"),
}
