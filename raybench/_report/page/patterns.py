"""Why answers broke, as the tables of the page. Each leads with its finding."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from raybench._analysis.causes import FEWEST_BROKEN, Aspect, Cause, causes, harmful_words
from raybench._analysis.curves import Curve
from raybench._analysis.pairs import Pair
from raybench._analysis.patterns import changes, confidence, destinations
from raybench._analysis.replies import faults
from raybench._analysis.slices import slice_names, slices_by, worst_slice
from raybench._analysis.typos import NO_LETTER
from raybench._report.table import Entry, Row, Table
from raybench._report.tables.slices import slice_view
from raybench._tasks import COPIED, FAILURES
from raybench._wording import listing

_MOST_ROWS = 8
#: A threshold is of use only if it catches this much more of the broken answers than it loses.
_USEFUL = 0.1


class _Wording(NamedTuple):
    title: str
    #: Of the table's rows.
    heading: str
    #: How a finding speaks of a row.
    phrase: str


ASPECTS: dict[Aspect, _Wording] = {
    "sort": _Wording("By sort of edit", "edit", "{}"),
    "place": _Wording("By place in the word", "place", "typos in {}"),
    "split": _Wording(
        "By how the tokenizer splits the word", "the word takes", "a word that takes {}"
    ),
}


def pattern_tables(pair: Pair, curve: Curve, *, by_aspect: bool) -> Iterator[Table]:
    yield from filter(None, (_failures(pair, curve), _destinations(pair), _changes(pair)))
    if pair.examples is not None:
        tables = (*(_by_aspect(pair, aspect) for aspect in ASPECTS if by_aspect), _words(pair))
        yield from (table for table in tables if table.rows and pair.broken.any())
    yield from filter(None, [_confidence(pair)])
    level = pair.noisy.cell.test_level
    clearly_worst = worst_slice(pair.results, curve, level) or ()
    for by in slice_names(pair.results, curve.name.dataset):
        if len(slices := slices_by(pair.results, curve, by) or {}) > 1:
            table, rows = slice_view(curve, by, slices, [level])
            known = {row["slice"]: row["drop"] for row in rows if "drop" in row}
            finding = f"It loses nothing for any {by}." if known else None
            if known and known[worst := max(known, key=known.__getitem__)] > 0:
                doubt = "" if clearly_worst[:2] == (by, worst) else ", which may be chance"
                finding = f"It loses most, {known[worst]:.3f}, where {by} is {worst}{doubt}."
            title, subtitle = f"The loss by {by}", curve.task.metric_title
            yield replace(table, title=title, subtitle=subtitle, finding=finding)


def broke(pair: Pair) -> str:
    """Without labels nobody knows whether an answer was right."""
    return "changed" if pair.task.is_unlabelled else "broke"


def answers(pair: Pair) -> str:
    return "answers" if pair.task.is_unlabelled else "right answers"


def _failures(pair: Pair, curve: Curve) -> Table | None:
    """For calls and other JSON, whose task can tell the ways to fail apart."""
    shares = {
        k: faults(point, "failures")
        for k, point in curve.points.items()
        if curve.state(k) == "done"
    }
    level, ways = pair.noisy.cell.test_level, [way for way in FAILURES if way != COPIED]
    if not any(way in own for own in shares.values() for way in FAILURES):
        return None
    clean, noisy = ({way: shares[k].get(way, 0) for way in ways} for k in (0, level))
    most = max(ways, key=lambda way: noisy[way] - clean[way])
    finding = f"Typos add most to “{most}”: from {clean[most]:.1%} to {noisy[most]:.1%}."
    return Table(
        "How the calls fail",
        "The share of all the answers, by level",
        ["failure", *(f"{k:g}" for k in shares)],
        [
            Row(way, [Entry(f"{own.get(way, 0):.1%}") for own in shares.values()])
            for way in FAILURES
        ],
        ("A typo that is copied into a value counts as right.",),
        finding if noisy[most] > clean[most] else "Typos add to none of these failures.",
    )


def _destinations(pair: Pair) -> Table | None:
    if not (found := destinations(pair)):
        return None
    top, broken = next((drawn for drawn in found if drawn.is_clear), found[0]), pair.broken.sum()
    finding = f"{top.count:,} of the {broken:,} answers that {broke(pair)} became {top.label}"
    rows = [
        Row(
            drawn.label,
            list(
                map(
                    Entry, (f"{drawn.count:,}", f"{drawn.count / broken:.0%}", f"{drawn.usual:.0%}")
                )
            ),
        )
        for drawn in found[:_MOST_ROWS]
    ]
    return Table(
        "What the answers became",
        "",
        ["label", "answers", "share", "share without typos"],
        rows,
        finding=finding + ("." if top.is_clear else ", which may be chance."),
    )


def _changes(pair: Pair) -> Table | None:
    if not (found := changes(pair)):
        return None
    broken, (way, count) = int(pair.broken.sum()), found[0]
    rows = [
        Row(way, [Entry(f"{n:,}"), Entry(f"{n / broken:.0%}")]) for way, n in found[:_MOST_ROWS]
    ]
    return Table(
        "How the answers changed",
        "",
        ["change", "answers", "share"],
        rows,
        (f"These are {_MOST_ROWS} of {len(found):,} changes.",) if found[_MOST_ROWS:] else (),
        f"Of the {broken:,} answers that {broke(pair)}, {count:,} {way}.",
    )


def _by_aspect(pair: Pair, aspect: Aspect) -> Table:
    (title, heading, _), found = ASPECTS[aspect], causes(pair, aspect)
    harms = {cause.name: cause.harm.value for cause in found if cause.harm}
    broken = int(pair.broken[list(pair.typos)].sum())
    if broken < FEWEST_BROKEN:
        finding = f"Too few answers {broke(pair)} to compare: {broken}."
    elif len(found) == 1:
        finding = f"All its typos are alike in this: {found[0].name}."
    elif len(harms) < 2:
        finding = "The data are too few to tell these apart."
    elif worst := next((cause.name for cause in found if cause.is_clear), None):
        mildest = list(harms)[-1]
        named = [typos_of_kind(name, aspect) for name in (worst, mildest)]
        finding = (
            f"Most harm comes from {named[0]}: {harms[worst]:.0%}, "
            f"against {harms[mildest]:.0%} for {named[1]}."
        )
    else:
        first = typos_of_kind(next(iter(harms)), aspect)
        finding = f"Most harm may come from {first}, but the data are too few to be sure."
    rows = [Row(cause.name, [Entry(f"{cause.hit:,}"), harm_entry(cause)]) for cause in found]
    return Table(title, "", [heading, f"{answers(pair)} hit", "harm"], rows, finding=finding)


def typos_of_kind(kind: str, aspect: Aspect) -> str:
    if kind == NO_LETTER:
        return "typos that change no letter"
    return ASPECTS[aspect].phrase.format(kind)


def harm_entry(cause: Cause) -> Entry:
    return Entry.percent(cause.harm) if cause.harm else Entry("too few")


def _words(pair: Pair) -> Table:
    found, usual = harmful_words(pair)
    if clear := [f"“{word.name}”" for word in found if word.is_clear][:3]:
        finding = f"Typos in {listing(clear)} do most harm."
    else:
        finding = "No word does clearly more harm than the rest. These come nearest."
    rows = [
        Row(
            word.name,
            [
                Entry(f"{word.hit:,}"),
                harm_entry(word),
                Entry("clear" if word.is_clear else "may be chance"),
            ],
        )
        for word in found[:_MOST_ROWS]
    ]
    return Table(
        "By word",
        f"Of all the {answers(pair)} that got a typo, {usual:.0%} {broke(pair)}.",
        ["word", f"{answers(pair)} hit", broke(pair), "evidence"],
        rows,
        ("The harm may have come from another typo in the same text.",) if rows else (),
        finding,
    )


def _confidence(pair: Pair) -> Table | None:
    if not (found := confidence(pair)):
        return None
    gains = {threshold: caught - lost for threshold, (caught, lost) in found.under.items()}
    best = max(gains, key=gains.__getitem__)
    caught, lost = found.under[best]
    finding = (
        f"A threshold of {best:g} would catch {caught:.0%} of the answers that {broke(pair)}, "
        f"and lose {lost:.0%} of those that held."
    )
    return Table(
        "Would a threshold on confidence help?",
        f"The median confidence of the answers that {broke(pair)} went from {found.before:.3f} to "
        f"{found.broken:.3f}. Of those that held, it is {found.held:.3f}.",
        ["threshold", "caught", "lost"],
        [
            Row(f"{t:g}", [Entry(f"{share:.0%}") for share in both])
            for t, both in found.under.items()
        ],
        ("A threshold rejects the answers under it. Choose yours on other data than these.",),
        finding
        if caught - lost >= _USEFUL
        else f"No: it is about as sure of the answers that {broke(pair)}.",
    )
