"""How often a function or a server changes its answer by itself, with no typo to cause it."""

from collections.abc import Iterable
from dataclasses import dataclass

from raybench._analysis.cells import Result

#: Older records do not say how many texts were asked twice. It was at most this many.
_USUALLY_ASKED = 100


@dataclass(frozen=True)
class OwnChange:
    #: The texts that were asked twice, and those whose second answer was another.
    asked: int
    changed: int
    #: The share of them that were right one time and wrong the next.
    broken_share: float

    @property
    def share(self) -> float:
        return self.changed / self.asked


def own_change(results: Iterable[Result]) -> OwnChange | None:
    """From the largest measurement among some results of one system. None if it never varied."""
    found = []
    for record in (result.prediction.record for result in results if result.prediction):
        if (agreement := record.get("self_agreement")) is not None:
            asked = record.get("asked_twice") or min(record["n"], _USUALLY_ASKED)
            changed = round((1 - agreement) * asked)
            found.append(OwnChange(asked, changed, record.get("broken_by_chance", 0.0)))
    varied = (change for change in found if change.changed)
    return max(varied, key=lambda change: change.asked, default=None)
