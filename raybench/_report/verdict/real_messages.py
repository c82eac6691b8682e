"""What a defence does to the user's messages as they are: in sentences, and message by message."""

from collections.abc import Iterator
from dataclasses import dataclass

from rapidfuzz.distance import Prefix

from raybench._analysis.corrections import Correction, corrections, on_real_messages
from raybench._analysis.curves import Curve, grouped
from raybench._analysis.decision import Decision
from raybench._analysis.excerpts import Excerpt, excerpt
from raybench._analysis.results import Results
from raybench._defenses.changes import changes
from raybench._report.table import Entry, Row, Table
from raybench._report.verdict.counts import right_or_wrong
from raybench._report.wording import setup
from raybench._wording import counted

LISTED = 10


@dataclass(frozen=True)
class ChangedMessages:
    """Those whose answer one defence changes."""

    curve: Curve
    found: list[Correction]

    @property
    def title(self) -> str:
        name = self.curve.name
        return f"{name.dataset}: answers of {name.model} that {name.defense} changes"

    @property
    def subtitle(self) -> str:
        shown = f"{LISTED} of " if self.found[LISTED:] else ""
        messages = counted(len(self.found), "different message")
        answers = counted(sum(correction.count for correction in self.found), "answer")
        return f"{shown}{messages}, the commonest first ({answers} in all)"

    @property
    def excerpts(self) -> list[tuple[Correction, Excerpt]]:
        """The defence's text comes first in each, so that the typos are what is marked."""
        return [
            (row, excerpt(row.corrected, row.text, Prefix.similarity(row.text, row.corrected)))
            for row in self.found[:LISTED]
        ]

    @property
    def table(self) -> Table:
        has_outcomes = any(correction.outcome for correction in self.found)
        header = ["message [as typed → corrected]", "answer", "new answer", "times"]
        rows = []
        for row in self.found[:LISTED]:
            cells = [row.answer, row.new_answer, f"{row.count:,}"]
            cells += [row.outcome or "no label"] * has_outcomes
            rows.append(Row(_marked(row), list(map(Entry, cells))))
        return Table(self.title, self.subtitle, header + ["outcome"] * has_outcomes, rows)


def changed_messages(results: Results, curves: list[Curve]) -> Iterator[ChangedMessages]:
    """For systems that are only tested, or have no labels. A study has its own tables."""
    for alike in grouped(curves, "dataset", "model", "protocol", "defense"):
        curve = max(alike, key=lambda curve: curve.name.is_real)
        pair = (
            on_real_messages(results, curve) if curve.is_unlabelled or not curve.trained else None
        )
        if pair and (found := corrections(pair)):
            yield ChangedMessages(curve, found)


def sentences(decision: Decision, curve: Curve) -> list[str]:
    """What a curve's defence does to real messages, and what follows from that."""
    if not (pair := on_real_messages(decision.results, curve)):
        return []
    found, defense = pair.comparison, curve.name.defense
    plain = setup(curve, 0, defended=False)
    text = "as they were typed" if curve.name.is_real else "as they are"
    opening = f"On your {counted(found.examples, 'message')} {text}, {defense}"
    if not found.differing:
        none = "changes no answer" if curve.is_unlabelled else "mends 0 answers"
        return [f"{opening} {none} of {plain}{'' if curve.is_unlabelled else ' and breaks 0'}."]
    if found.unjudged:
        said = [f"{opening} changes {counted(found.differing, 'answer')} of {plain}."]
    else:
        mended = counted(found.mended, "answer")
        said = [f"{opening} mends {mended} of {plain} and breaks {found.broken:,}."]
    if by_chance := round(found.by_chance * found.examples):
        said.append(f"About {by_chance:,} would have changed by chance, with no defence.")
    if not (loss := found.loss):
        return [*said, f"Only labels can tell whether {defense} mends them or breaks them."]
    if found.unjudged:
        said.append(
            f"Of the {found.differing - found.unjudged:,} with labels, {defense} mends "
            f"{found.mended:,} and breaks {found.broken:,}."
        )
    doubt = ""
    if loss.includes_zero:
        doubt = ", which may be chance" if found.is_judged else ", by too few labels to be sure"
    return [
        *said,
        f"So with no added typos, {setup(curve, 0)} gives {right_or_wrong(loss)}{doubt}.",
    ]


def _marked(correction: Correction) -> str:
    """A long text keeps the words around its first change."""
    text, pieces, done = correction.text, [], 0
    for start, old, new in changes(text, correction.corrected):
        if old.strip() or new.strip():
            change = f"{old.strip()} → {new.strip()}".strip()
            pieces += [text[done:start], f"[{change}]", " " * old.endswith(" ")]
            done = start + len(old)
    marked = "".join([*pieces, text[done:]])
    return shortened(marked, len(pieces[0]) if pieces else 0)


def shortened(text: str, focus: int = 0) -> str:
    return "".join(piece for piece, _ in excerpt(text, text, focus).written)
