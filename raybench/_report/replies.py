"""The row and the sentence that tables add for a system's replies."""

from raybench._analysis.curves import Curve
from raybench._analysis.replies import Usage, unusable_shares
from raybench._analysis.wording import counted
from raybench._report.table import Entry, Row


def unusable_rows(curve: Curve, spare_columns: int = 0) -> list[Row]:
    """The row under a curve's scores, if any reply was unreadable, refused or cut short."""
    entries = [
        Entry(f"{share:.1%}" if curve.state(level) == "done" else "")
        for level, share in unusable_shares(curve).items()
    ]
    padding = [Entry("")] * spare_columns
    return [Row("unusable replies", [*entries, *padding], aside=True)] if entries else []


def usage_note(usage: Usage) -> str:
    asked = (
        f"{usage.model} answered {counted(usage.requests, 'distinct request')} on {usage.dataset}"
    )
    if usage.prompt_tokens is None:
        return f"{asked}. The server did not count their tokens."
    tokens = f"{usage.prompt_tokens:,} tokens of prompt and {usage.reply_tokens:,} of reply"
    return f"{asked}, with {tokens}."
