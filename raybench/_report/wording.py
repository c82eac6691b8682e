"""The words for curves and for what was found about them."""

from raybench._analysis.agreement import Agreement
from raybench._analysis.curves import Curve
from raybench._analysis.ranking import Ranking, Standing
from raybench._analysis.shortfalls import Shortfall
from raybench._job import CLEAN, PROTOCOLS


def treatment(curve: Curve, level: float | None = None) -> str:
    """How a model was trained and defended: at one level, or all along its curve."""
    return _defended(_training(curve, level), curve)


def _training(curve: Curve, level: float | None) -> str:
    name = curve.name
    trained_at = (
        level if name.has_a_fit_for_each_level and level in curve.points else name.train_level
    )
    if not curve.trained:
        return "tested as it is"
    if trained_at is None:
        return PROTOCOLS[name.protocol].description
    return f"trained at level {trained_at:g}" if trained_at else PROTOCOLS[CLEAN].description


def setup(curve: Curve, level: float | None = None, *, defended: bool = True) -> str:
    """A set-up's name in a sentence, such as `bert (trained at level 5) with spellcheck`."""
    name = curve.name
    model = f"{name.model} ({_training(curve, level)})" if curve.trained else name.model
    return f"{model} with {name.defense}" if defended and name.is_defended else model


def title(group: list[Curve]) -> str:
    return f"{group[0].name.dataset}: {conditions(group)}"


def conditions(group: list[Curve]) -> str:
    """What a group of curves shares, besides its data set."""
    first = next((curve for curve in group if curve.trained), group[0])
    how = (
        _defended(PROTOCOLS[first.name.protocol].description, first)
        if _is_matrix(group)
        else treatment(first)
    )
    return f"{typos(first)}, {how}"


def typos(curve: Curve) -> str:
    """Such as `keyboard typos`."""
    if not any(curve.points):
        return "no typos"
    return f"{curve.name.noise} typos"


def clean_score(curve: Curve) -> str:
    """Where each level has its own fit, the score at level 0 is another fit's."""
    if curve.trained and curve.name.has_a_fit_for_each_level:
        return "its score when trained and tested on clean text"
    return "its clean score"


def label(curve: Curve, group: list[Curve]) -> str:
    """What tells a curve from the others of its group."""
    if _is_matrix(group):
        return f"{curve.name.model}, trained at {curve.name.train_level:g}"
    stands_out = not curve.trained and any(other.trained for other in group)
    return f"{curve.name.model} (as it is)" if stands_out else curve.name.model


def finding(shortfall: Shortfall) -> str:
    return "barely learned" if shortfall.trained else "is hardly better than a constant prediction"


def agreement_verdict(agreement: Agreement) -> str:
    if (excess := agreement.excess) is None:
        return "has no score there"
    if excess.includes_zero:
        return "agrees"
    return "overstates it" if excess.value > 0 else "understates it"


def standing_verdict(standing: Standing, ranking: Ranking) -> str:
    if standing.gap is None:
        return "the only score" if ranking.is_unopposed else "leads"
    return "too close to call" if standing.gap.includes_zero else "behind"


def seeds_note(group: list[Curve]) -> str:
    """What the intervals cover."""
    if (seeds := group[0].seeds) > 1:
        return f"95% intervals over test examples and {seeds} seeds."
    note = "95% intervals from one seed: they cover the choice of test examples"
    if any(curve.trained for curve in group):
        return f"{note}, and not how much another training run would differ."
    return f"{note}."


def interpolation_note(level: float, between: tuple[float, float]) -> str:
    return (
        f"Level {level:g} was not tested: its scores are interpolated between levels "
        f"{between[0]:g} and {between[1]:g}."
    )


def defense_time(curve: Curve, level: float) -> str | None:
    """None where there is no defence, or no record of its time."""
    if (seconds := curve.condition(level, "defense_seconds")) is None:
        return None
    milliseconds = float(f"{1000 * seconds:.2g}")
    took = f"about {milliseconds:g} ms a text at level {level:g}, on one core"
    return f"The defence {curve.name.defense} takes {took}."


def _defended(how: str, curve: Curve) -> str:
    return f"{how}, with {curve.name.defense}" if curve.name.is_defended else how


def _is_matrix(group: list[Curve]) -> bool:
    return len({curve.name.train_level for curve in group} - {None}) > 1
