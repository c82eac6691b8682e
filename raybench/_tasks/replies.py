"""What may be wrong with a system's reply, as a prediction's `fault` column says it."""

UNREADABLE, REFUSED, CUT_SHORT = "unreadable", "refused", "cut short"
