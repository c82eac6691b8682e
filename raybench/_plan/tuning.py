"""A fit's search among recipes, by successive halving (Jamieson and Talwalkar 2016).

A rung is decided only once all its candidates have reached it, and from their stored scores alone.
So the choice does not depend on the order in which they finish, or on a restart.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from raybench._store import LegRecord
from raybench._training.recipe import Recipe

#: Raise this when a change may alter which recipe is chosen.
TUNING_VERSION = 2


class Leg(NamedTuple):
    """One candidate's training, from the rung before up to this one. Both count from 0."""

    candidate: int
    rung: int


@dataclass(frozen=True)
class SearchState:
    """How far a search has got."""

    #: The candidates that are still in it. There are none if all have diverged.
    entrants: list[int]
    #: Their legs up to the rung that is being decided, other than those that are done.
    to_run: list[Leg]


@dataclass(frozen=True)
class Tuning:
    version: int
    #: One for each candidate.
    recipes: tuple[Recipe, ...]
    #: The shard that they are scored on.
    validation: str
    #: Whether its examples are from the training data. Only the winner's last leg trains on them.
    is_held_out: bool = False

    @property
    def last_rung(self) -> int:
        """The end of training, which only the winner reaches."""
        return math.ceil(math.log2(len(self.recipes)))

    @property
    def choices(self) -> dict[str, list[Any]]:
        """The values that are tried, in rising order, for each setting that has several."""
        recipes = [asdict(recipe) for recipe in self.recipes]
        tried = {name: sorted({recipe[name] for recipe in recipes}) for name in recipes[0]}
        return {name: values for name, values in tried.items() if len(values) > 1}

    @property
    def fits_trained(self) -> float:
        """What all its legs add up to, in whole fits."""
        rungs = range(self.last_rung + 1)
        return sum(self.places(rung) * (self.share(rung) - self.share(rung - 1)) for rung in rungs)

    def places(self, rung: int) -> int:
        """How many candidates train up to a rung."""
        return -(-len(self.recipes) // (1 << rung))

    def share(self, rung: int) -> float:
        """The part of its own steps that a candidate has taken at a rung. It is 0 at rung -1."""
        return 2.0 ** (rung - self.last_rung) if rung >= 0 else 0

    def state(self, records: Iterable[LegRecord]) -> SearchState:
        """From the legs that are done. The last leg has a record only if it diverged."""
        done = {Leg(record["candidate"], record["rung"]): record for record in records}
        ranking = list(range(len(self.recipes)))
        for rung in range(self.last_rung + 1):
            reached = {leg.candidate: done[leg] for leg in done if leg.rung == rung}
            entrants = list(_entrants(ranking, self.places(rung), reached))
            if waiting := [Leg(entrant, rung) for entrant in entrants if entrant not in reached]:
                return SearchState(entrants, waiting)
            sound = [reached[at] for at in entrants if not has_diverged(reached[at])]
            sound.sort(key=_by_loss if self._cuts_by_loss(rung) else _by_score)
            ranking[: len(entrants)] = [record["candidate"] for record in sound]
        return SearchState([], [])

    def _cuts_by_loss(self, rung: int) -> bool:
        """In the first epoch every batch is new, so the training loss cannot reward overfitting.

        It then foretells the final score better than the validation score does, which is still near
        chance (see Ru et al. 2021). The winner is always chosen on the validation data.
        """
        epochs = max(recipe.epochs for recipe in self.recipes)
        return self.places(rung + 1) > 1 and self.share(rung) * epochs <= 1


def has_diverged(record: LegRecord) -> bool:
    return record["loss"] is None


def _entrants(ranking: list[int], places: int, reached: dict[int, LegRecord]) -> Iterator[int]:
    """The best so far. If all of those diverge, the next best comes back in."""
    has_hope = False
    for place, candidate in enumerate(ranking):
        if has_hope and place >= places:
            return
        has_hope |= candidate not in reached or not has_diverged(reached[candidate])
        yield candidate


def _by_loss(record: LegRecord) -> tuple[float | None, int]:
    return record["loss"], record["candidate"]


def _by_score(record: LegRecord) -> tuple[float, float | None, int]:
    """The best comes first. Scores often tie, as at an F1 of 0, and then the loss decides."""
    score = -math.inf if record["score"] is None else record["score"]
    return -score, *_by_loss(record)
