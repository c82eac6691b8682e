"""Whether a synthetic curve predicts what people's own typos cost."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from raybench._analysis.curves import Curve
from raybench._analysis.intervals import Interval
from raybench._job import CLEAN


@dataclass(frozen=True)
class Agreement:
    synthetic: Curve
    #: Its loss at the level of the real typos. None where the curve has no score there.
    predicted: Interval | None
    #: The predicted loss less the real one, paired.
    excess: Interval | None


def agreements(real: Curve, found: list[Curve]) -> Iterator[Agreement]:
    level = max(real.points)
    clean, typed = real.at(0), real.at(level)
    for curve in (curve for curve in found if is_counterpart(curve, real)):
        start, noisy = curve.at(0) or clean, curve.at(level)
        if start and noisy and clean and typed:
            loss = start - noisy
            yield Agreement(curve, loss.difference(), (loss - (clean - typed)).difference())
        else:
            yield Agreement(curve, None, None)


def is_counterpart(synthetic: Curve, real: Curve) -> bool:
    """Whether a synthetic curve is that of the same model, trained and defended alike."""
    name = synthetic.name
    if name.is_row_of_a_matrix and name.train_level == 0:
        name = replace(name, protocol=CLEAN, train_level=None)
    is_random = not name.is_real and not synthetic.is_worst_case
    return is_random and replace(name, noise=real.name.noise) == real.name
