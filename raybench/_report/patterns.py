"""Why answers broke, as the tables of the page."""

from collections.abc import Iterator
from dataclasses import replace

from raybench._analysis.curves import Curve
from raybench._analysis.pairs import Pair
from raybench._analysis.patterns import FEWEST_HIT, changes, confidence, harmful_words
from raybench._analysis.slices import slice_names, slices_by
from raybench._report.slices import slice_view
from raybench._report.table import Entry, Row, Table

_MOST_ROWS = 8


def pattern_tables(pair: Pair, curve: Curve) -> Iterator[Table]:
    if pair.broken.any():
        yield from filter(None, (_changes(pair), _confidence(pair), _words(pair)))
    level = pair.noisy.cell.test_level
    for by in slice_names(pair.results, curve.name.dataset):
        if len(slices := slices_by(pair.results, curve, by) or {}) > 1:
            table, _ = slice_view(curve, by, slices, [level])
            yield replace(table, title=f"The loss by {by}", subtitle=curve.task.metric_title)


def _changes(pair: Pair) -> Table | None:
    if not (found := changes(pair)):
        return None
    broken = int(pair.broken.sum())
    rows = [
        Row(way, [Entry(f"{n:,}"), Entry(f"{n / broken:.0%}")]) for way, n in found[:_MOST_ROWS]
    ]
    more = (f"These are {_MOST_ROWS} of {len(found):,} changes.",) if found[_MOST_ROWS:] else ()
    subtitle = f"Of the {broken:,} that broke"
    return Table("How the answers changed", subtitle, ["change", "answers", "share"], rows, more)


def _confidence(pair: Pair) -> Table | None:
    if not (found := confidence(pair)):
        return None
    return Table(
        "Would a threshold on confidence help?",
        f"The median confidence of the answers that broke went from {found.before:.3f} to "
        f"{found.broken:.3f}. Of those that stayed right, it is {found.held:.3f}.",
        ["threshold", "broken answers caught", "right answers lost"],
        [Row(f"{t:g}", [Entry(f"{one:.0%}") for one in both]) for t, both in found.under.items()],
        ("An answer is caught, or lost, if its confidence with typos is not above the threshold.",),
    )


def _words(pair: Pair) -> Table | None:
    if pair.examples is None:
        return None
    found, usual = harmful_words(pair)
    rows = []
    for one in found[:_MOST_ROWS]:
        share = Entry(f"{one.share.value:.0%}", (f"{one.share.low:.0%}", f"{one.share.high:.0%}"))
        evidence = Entry("clear" if one.is_clear else "may be chance")
        rows.append(Row(one.word, [Entry(f"{one.hit:,}"), share, evidence]))
    note = (
        "A text often has several typos, so the harm may have come from another of them."
        if rows
        else f"No word stands out, of those that had a typo in {FEWEST_HIT} right answers or more."
    )
    return Table(
        "The words whose typos do most harm",
        f"Of all the right answers that got a typo, {usual:.0%} broke",
        ["word", "right answers hit", "broke", "evidence"],
        rows,
        (note,),
    )
