"""A job's `noise` section."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from raybench._errors import InputError
from raybench._noise import KIND_NAMES, LAYOUTS, Noise, check_level, check_patterns, load_noise
from raybench._plugins import PluginSpec
from raybench._schema import Distinct, Name, is_uri, locate, one_of
from raybench._secrets import redact


def _level(value: float) -> float:
    level = check_level(value)
    return int(level) if level.is_integer() else level


#: The noise in the results of a data set's `typed` examples.
REAL = "real"
WORST, USUAL_QUERIES = "worst", 300
_WITH_A_FUNCTION = {"python", "name", "version", "timeout", "levels", "fields"}
Level = Annotated[float, AfterValidator(_level)]


class NoiseSpec(PluginSpec):
    python: Name | None = None
    """In place of `kind`: a function of your own, from texts, a level and a seed to texts."""
    name: Name | None = None
    """What to call it in the results. By default, its `python` or its kind."""
    kind: Annotated[str, one_of(KIND_NAMES)] = "keyboard"
    """The kind of typo."""
    levels: Distinct[Level] = Field(default=[0, 5, 10, 15, 20, 25])
    """Edits per 100 characters, from 0 to 100, with at most one decimal."""
    layout: Name = "qwerty"
    """A built-in keyboard layout, or a layout file."""
    per: Annotated[str, one_of(("characters", "letters"))] = "characters"
    """What a level counts: `characters`, or only the `letters` that can change."""
    fields: Distinct[Name] | None = None
    """The inputs that get typos, by role or column name. By default, all of them."""
    words: Name | None = None
    """A file of misspellings for the `misspelling` kind, in place of the built-in list."""
    profile: Name | None = None
    """For the `learned` kind: the file that `raybench estimate --save` wrote."""
    keep: Distinct[Name] | None = None
    """Regular expressions whose matches get no typos, such as links and placeholders."""
    search: Annotated[str, one_of((WORST,))] | None = None
    """`worst` looks for each test text's most harmful typos, in place of random ones."""
    queries: Annotated[int, Field(ge=2, le=100_000)] | None = None
    """The most times that the search may ask the system about one example. By default, 300."""

    @property
    def query_budget(self) -> int | None:
        """None for random typos."""
        return (self.queries or USUAL_QUERIES) if self.search else None

    def load(self, folder: Path) -> Noise:
        layout, words, profile = (
            str(locate(folder, name)) if name and is_uri(name) else name
            for name in (self.layout, self.words, self.profile)
        )
        return load_noise(self.kind, str(layout), self.per, words, folder, self.keep, profile)

    def files(self, folder: Path) -> list[Path]:
        """The user's own files that `load` reads."""
        names = [None if self.layout in LAYOUTS else self.layout, self.words, self.profile]
        return [locate(folder, name) for name in names if name]

    @field_validator("keep")
    @classmethod
    def _valid_patterns(cls, keep: list[str] | None) -> list[str] | None:
        check_patterns(keep)
        return keep

    @model_validator(mode="after")
    def _queries_need_a_search(self) -> Self:
        if self.queries and not self.search:
            raise InputError("`queries` is the budget of a search. Add `search: worst`.")
        return self

    @model_validator(mode="after")
    def _is_built_in_or_a_function(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys()
        if self.python and (others := given - _WITH_A_FUNCTION):
            raise InputError(f"`{min(others)}` is for a built-in kind of noise. Remove it.")
        if not self.python and (others := given & {"version", "timeout"}):
            raise InputError(f"`{min(others)}` is for a function. Give `python`, or remove it.")
        if self.name == REAL:
            raise InputError(f"{REAL!r} is the name of typed text's results. Choose another.")
        return self


def named_noises(noises: Sequence[NoiseSpec]) -> dict[str, NoiseSpec]:
    """One without a name is called by its kind, and by what sets it apart from its like."""
    named = {}
    for noise in noises:
        if noise.name:
            named[noise.name] = noise
            continue
        kind = noise.python or noise.kind
        siblings = [
            other for other in noises if not other.name and (other.python or other.kind) == kind
        ]
        details = {
            "layout": noise.layout,
            "per": f"per {noise.per}",
            "words": noise.words,
            "profile": noise.profile,
            "fields": " and ".join(noise.fields or ()),
            "keep": noise.keep and f"keeping {' and '.join(noise.keep)}",
        }
        telling = [
            detail
            for key, detail in details.items()
            if detail and any(getattr(other, key) != getattr(noise, key) for other in siblings)
        ]
        if noise.search:
            budgets = {other.query_budget for other in siblings if other.search}
            telling += [WORST, f"{noise.query_budget} queries"] if len(budgets) > 1 else [WORST]
        named[f"{kind} ({', '.join(map(redact, telling))})" if telling else kind] = noise
    return named
