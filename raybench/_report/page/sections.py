"""The tables that only the page has: heat maps, the paper's figures and tokens."""

from collections.abc import Iterator
from dataclasses import dataclass

from matplotlib import colormaps
from matplotlib.colors import Normalize, to_hex

from raybench._analysis.curves import Curve, grouped, panels
from raybench._report.table import Entry, Row, Table, warnings
from raybench._report.tables.scores import level_header, score_entry, score_table
from raybench._report.wording import typos

#: By the catalogue's name for the data set.
PAPER_CAVEATS = {
    "conll2003": "Not like for like: the paper's clean scores are above the usual entity F1 on "
    "this test set, which is about 0.91 for BERT.",
    "squad2": "Not like for like: six of the paper's cells are below the 0.50 that always "
    "abstaining scores, and its 5,915 questions match no official split.",
    "billsum": "Not like for like: the paper does not say how it decoded its summaries.",
}


@dataclass(frozen=True)
class Tile:
    entry: Entry
    #: None where there is no score.
    colour: str | None
    dark: bool = False


@dataclass(frozen=True)
class HeatMap:
    #: One for each training level.
    curves: list[Curve]
    tiles: list[list[Tile]]

    @property
    def footnotes(self) -> list[str]:
        return warnings(tile.entry for row in self.tiles for tile in row)


def heat_maps(found: list[Curve]) -> Iterator[HeatMap]:
    """A data set's maps share one scale."""
    for same_data in grouped((c for c in found if c.name.is_row_of_a_matrix), "dataset"):
        means = [mean for c in same_data for k in c.points if (mean := c.mean(k)) is not None]
        scale = Normalize(min(means, default=0), max(means, default=1))
        for group in grouped(same_data, "noise", "defense", "model"):
            yield HeatMap(group, [[_tile(c, level, scale) for level in c.points] for c in group])


def paper_tables(found: list[Curve]) -> Iterator[tuple[Table, str | None]]:
    """Each with its caveat."""
    for panel in panels(curve for curve in found if any(map(curve.paper, curve.points))):
        yield score_table(panel), PAPER_CAVEATS.get(panel[0].name.dataset)


def token_tables(found: list[Curve]) -> Iterator[Table]:
    for group in grouped(found, "dataset", "noise", "defense"):
        first, models = group[0], list(filter(_has_tokens, grouped(group, "model")))
        if not models:
            continue
        rows = [Row("edits per 100 characters", _conditions(group, "realised_level", "{:.1f}"))]
        for alike in models:
            rows += [
                Row(alike[0].name.model, _conditions(alike, "token_ratio", "{:.2f}×")),
                Row("truncated", _conditions(alike, "truncated_share", "{:.0%}"), aside=True),
            ]
        defended = f", with {first.name.defense}" if first.name.is_defended else ""
        yield Table(
            f"{first.name.dataset}: {typos(first)}{defended}",
            "Tokens against the clean text, by level",
            ["", *level_header(first)[1:]],
            rows,
        )


def _has_tokens(alike: list[Curve]) -> bool:
    """A system with no tokenizer, such as a function, records no figures for tokens."""
    return any(c.condition(level, "token_ratio") is not None for c in alike for level in c.points)


def _tile(curve: Curve, level: float, scale: Normalize) -> Tile:
    entry = score_entry(curve, level)
    if (mean := curve.mean(level)) is None:
        return Tile(entry, None)
    depth = 0.05 + 0.85 * float(scale(mean))
    return Tile(entry, to_hex(colormaps["Blues"](depth)), dark=depth > 0.7)


def _conditions(alike: list[Curve], name: str, pattern: str) -> list[Entry]:
    """A figure at each level, from any of the curves: training does not change it."""
    entries = []
    for level in alike[0].points:
        known = (value for c in alike if (value := c.condition(level, name)) is not None)
        entries.append(Entry(next(map(pattern.format, known), alike[0].state(level))))
    return entries
