"""Why answers broke, for several models at once: tables with a row for each."""

from collections import defaultdict
from collections.abc import Iterator

from raybench._analysis.causes import Aspect, broken_share, causes, harmful_words
from raybench._analysis.pairs import Pair
from raybench._analysis.patterns import destinations
from raybench._report.page.patterns import ASPECTS, answers, broke, harm_entry, typos_of_kind
from raybench._report.table import Entry, Row, Table
from raybench._wording import listing


def side_by_side_tables(pairs: dict[str, Pair]) -> Iterator[Table]:
    """`pairs` has each model's answers, under its name."""
    yield _overview(pairs)
    yield from filter(None, (_by_aspect(pairs, aspect) for aspect in ASPECTS))


def _overview(pairs: dict[str, Pair]) -> Table:
    first = next(iter(pairs.values()))
    shares = {name: share for name, pair in pairs.items() if (share := broken_share(pair))}
    columns = {
        f"{answers(first)} that {broke(first)}": [
            Entry.percent(shares[name]) if name in shares else Entry("undefined") for name in pairs
        ],
        "label that draws them": [
            Entry(next((found.label for found in destinations(pair) if found.is_clear), ""))
            for pair in pairs.values()
        ],
        "words where typos do most harm": [
            Entry(", ".join([word.name for word in harmful_words(pair)[0] if word.is_clear][:3]))
            for pair in pairs.values()
        ],
    }
    columns = {name: cells for name, cells in columns.items() if any(cell.text for cell in cells)}
    finding = None
    if len(shares) > 1:
        least, *_, most = sorted(shares, key=lambda name: shares[name].value)
        doubt = "" if shares[least].high < shares[most].low else ", but their intervals overlap"
        finding = (
            f"Typos {broke(first)} {shares[least].value:.0%} of the {answers(first)} of {least}, "
            f"and {shares[most].value:.0%} of those of {most}{doubt}."
        )
    rows = [Row(name, cells) for name, *cells in zip(pairs, *columns.values(), strict=True)]
    return Table("Model by model", "", ["model", *columns], rows, finding=finding)


def _by_aspect(pairs: dict[str, Pair], aspect: Aspect) -> Table | None:
    found = {name: causes(pair, aspect) for name, pair in pairs.items()}
    kinds = sorted({cause.name for own in found.values() for cause in own if cause.harm})
    if not kinds:
        return None
    rows, models_by_worst = [], defaultdict(list)
    # A system with no tokenizer has no causes by tokens.
    for name, own in ((name, own) for name, own in found.items() if own):
        entries = {cause.name: harm_entry(cause) for cause in own}
        rows.append(Row(name, [entries.get(kind, Entry("too few")) for kind in kinds]))
        if worst := next((cause.name for cause in own if cause.is_clear), None):
            models_by_worst[worst].append(name)
    sentences = [
        f"For {listing(models)}, most harm comes from {typos_of_kind(worst, aspect)}."
        for worst, models in models_by_worst.items()
    ]
    finding = " ".join(sentences) or "None of these clearly does most harm to any model."
    return Table(
        ASPECTS[aspect].title, "The harm of each", ["model", *kinds], rows, finding=finding
    )
