"""The rows and the sentence that tables add for a system's replies."""

from raybench._analysis.curves import Curve
from raybench._analysis.replies import Usage, faults
from raybench._analysis.wording import counted
from raybench._reading.reader import FAULTS
from raybench._report.table import Entry, Row


def unusable_rows(curve: Curve, spare_columns: int = 0) -> list[Row]:
    """The rows under a curve's scores: one for each fault that any of its replies had."""
    shares = {level: faults(results) for level, results in curve.points.items()}

    def row(fault: str) -> Row:
        entries = [
            Entry(f"{own.get(fault, 0):.1%}" if curve.state(level) == "done" else "")
            for level, own in shares.items()
        ]
        return Row(f"replies {fault}", [*entries, *[Entry("")] * spare_columns], aside=True)

    return [row(fault) for fault in FAULTS if any(fault in own for own in shares.values())]


def usage_note(usage: Usage) -> str:
    asked = (
        f"{usage.model} answered {counted(usage.requests, 'distinct request')} on {usage.dataset}"
    )
    if usage.prompt_tokens is None:
        return f"{asked}. The server did not count their tokens."
    tokens = f"{usage.prompt_tokens:,} tokens of prompt and {usage.reply_tokens:,} of reply"
    return f"{asked}, with {tokens}."
