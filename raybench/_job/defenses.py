"""The defences: what is done to the test text before a system reads it."""

from dataclasses import dataclass

from raybench._spelling import SPELLCHECK_VERSION


@dataclass(frozen=True)
class Defense:
    #: The version of the spell-checker that it runs, which learns words from the training text.
    spelling_version: int | None = None


NO_DEFENSE = "none"
DEFENSES = {
    NO_DEFENSE: Defense(),
    "spellcheck": Defense(spelling_version=SPELLCHECK_VERSION),
}
