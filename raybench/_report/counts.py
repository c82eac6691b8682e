"""A loss as a count of answers in 1,000 messages, which is how a bot's owner thinks of it."""

from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval
from raybench._tasks import RIGHT

#: A loss that is surely under this share of the answers is not worth a remedy.
NEGLIGIBLE = 0.005
TOO_SMALL = "That is too little to be worth a remedy."


def lost_answers(curve: Curve, level: float) -> Interval | None:
    """The share of the answers that typos make wrong, less those that they make right."""
    return curve.on(RIGHT).loss(level)


def per_thousand(share: Interval, what: str) -> str:
    value, low, high = (f"{1000 * one:z,.0f}" for one in (share.value, share.low, share.high))
    return f"{value} {what} in 1,000 messages ({low} to {high})"
