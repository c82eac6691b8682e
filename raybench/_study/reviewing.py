"""Writing out, for a person to label, the messages whose answer differs between set-ups."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path

from raybench._analysis.answers import Answer, Answers, is_digest
from raybench._analysis.checks import Changes
from raybench._analysis.contradiction import contradiction
from raybench._analysis.corrections import on_real_messages
from raybench._analysis.results import Results
from raybench._analysis.reviews import read_reviews
from raybench._errors import InputError
from raybench._report.formats import spreadsheet_text
from raybench._wording import counted

MOST_TO_REVIEW = 200


def check_review_path(path: Path) -> None:
    """Only a review with no labels in it may be replaced."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"--to-review writes a CSV file, so end the name {path} in .csv.")
    if not path.exists():
        return
    with suppress(InputError):
        if not read_reviews(path).labels:
            return
    raise InputError(
        f"{path} exists, and is never overwritten. Give --to-review another name: the labels of "
        "`reviewed` are copied into the new file."
    )


def write_review(path: Path, results: Results, dataset: str, more: Sequence[Changes] = ()) -> int:
    """Returns how many messages want a label, and writes nothing if none does.

    `more` has the differences from the checks' baselines.
    """
    found = [*more, *differences(results, dataset)]
    found = [changes for changes in found if changes.result.cell.dataset == dataset]
    if not found:
        return 0
    comparisons, labels = results.comparisons, results.comparisons.reviews(dataset).labels
    ids, texts = comparisons.message_ids(found[0].result), comparisons.messages(found[0].result)
    wanted: dict[str, int] = {}
    curves = (curve for curve in results.curves if curve.name.dataset == dataset)
    doubts = (contradiction(results, curve) for curve in curves)
    random_sample = next((doubt.sample for doubt in doubts if doubt), [])
    for at in chain(random_sample, in_turn(found)):
        if len(wanted) < MOST_TO_REVIEW and ids[at] not in labels:
            wanted.setdefault(ids[at], at)
    if not wanted:
        return 0

    sets = [changes.baseline for changes in found]
    sets += [comparisons.answers(changes.result) for changes in found]
    text_of = dict(zip(ids, texts, strict=True))
    rows = [[key, text_of.get(key, ""), label] for key, label in labels.items()]
    rows += [[key, texts[at], "", *_candidates(sets, at)] for key, at in wanted.items()]
    width = max(map(len, rows))
    header = ["id", "text", "label", *(f"answer {number}" for number in range(1, width - 2))]
    try:
        # Without a byte order mark, Excel reads the file in the machine's own encoding.
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            padded = ([*map(spreadsheet_text, row), *[""] * (width - len(row))] for row in rows)
            csv.writer(file).writerows([header, *padded])
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    return len(wanted)


def wrote_review(count: int, path: Path) -> str:
    return (
        f"Wrote {counted(count, 'message')} to {path}. Put the right answer under `label`, from "
        "the top down, for as many as you have time for."
    )


def differences(results: Results, dataset: str) -> Iterator[Changes]:
    """What each defence changes in the real messages, and what typos change with no defence."""
    comparisons = results.comparisons
    for curve in (curve for curve in results.curves if curve.name.dataset == dataset):
        if curve.name.is_defended:
            pair = on_real_messages(results, curve)
            pairs = [(pair.clean, pair.noisy)] if pair else []
        else:
            pairs = [
                pair
                for level, seeds in curve.points.items()
                if level and results.under_typos(curve, level)
                for pair in zip(curve.points[0], seeds, strict=True)
            ]
        for before, after in pairs:
            comparison = comparisons.of_one_system(before, after)
            yield Changes(comparisons.answers(before), after, comparison)


def in_turn(found: list[Changes]) -> Iterator[int]:
    """Each comparison's next example in turn, so that each gets a sample from the file's top.

    Answers that differ with no added typos come before all the others.
    """
    for has_typos in False, True:
        orders = (
            changes.comparison.in_review_order.tolist()
            for changes in found
            if bool(changes.result.cell.test_level) == has_typos
        )
        yield from (at for at in chain(*zip_longest(*orders)) if at is not None)


def _candidates(sets: list[Answers], at: int) -> list[str]:
    """Sorted, so that their order does not tell which set-up gave them."""
    given: set[Answer] = {answers.given[at] for answers in sets}
    return sorted(
        answer if isinstance(answer, str) else f"{answer:.4g}"
        for answer in given
        if not is_digest(answer)
    )
