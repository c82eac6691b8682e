"""The names and descriptions of runs."""

from collections.abc import Mapping

from raybench._analysis.curves import Curve
from raybench._defenses.spec import NO_DEFENSE
from raybench._plan import Cell, Plan
from raybench._tracking.points import average_name, curve_name

CANDIDATE_DESCRIPTION = (
    "One candidate in its fit's search. The metrics' step is the training step of each rung that "
    "it reached, and the tag `outcome` says how it ended."
)


class Names:
    """MLflow cuts a name after some twenty characters, so the parts that differ come first."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        fields = ("dataset", "model", "noise", "protocol", "defense", "train_level", "seed")
        values = {field: {getattr(cell, field) for cell in plan.cells} for field in fields}
        self._varies = {field: len(values[field]) > 1 for field in fields}
        # A Hub id loses its owner, and a path its folders, unless that makes two names the same.
        self._models = {name: name.rstrip("/").rpartition("/")[2] for name in values["model"]}
        if len(set(self._models.values())) < len(self._models):
            self._models = {name: name for name in self._models}

    def of_fit(self, cell: Cell) -> str:
        seed, varies = self._plan.fits[cell.fit].seed, self._varies
        trainings_differ = varies["train_level"] or varies["protocol"]
        return _joined(
            (self._plan.trained_on(cell.fit), trainings_differ),
            (None if seed is None else f"seed {seed}", varies["seed"]),
            (self._models[cell.model], varies["model"]),
            (cell.dataset, varies["dataset"]),
        )

    def of_curve(self, curve: Curve) -> str:
        name, varies = curve.name, self._varies
        in_matrix = name.train_level is not None
        training = f"trained at {name.train_level:g}" if in_matrix else name.protocol
        parts = [
            (training, in_matrix or varies["protocol"]),
            (None if name.defense == NO_DEFENSE else name.defense, varies["defense"]),
            (name.noise, varies["noise"]),
            (name.dataset, varies["dataset"]),
        ]
        # A chart's legend has only two lines, so what all curves share is left out.
        differing = [(text, differs) for text, differs in parts if differs]
        return _joined((self._models[name.model], varies["model"]), *differing)


def fit_description(plan: Plan, cell: Cell) -> str:
    trained = plan.fits[cell.fit].train is not None
    how = f"fine-tuned on {_code(plan.trained_on(cell.fit))} text" if trained else "as it is"
    loss = " The step of `loss` is the training step." if trained else ""
    return (
        f"One fit: {_code(cell.model)}, {how}, tested on {_code(cell.dataset)}. The `Level` "
        f"metrics are under {_code(cell.noise)} typos, and `scores.json` has all its scores.{loss}"
    )


def curve_description(curve: Curve, fractions: bool) -> str:
    name, task = curve.name, curve.task
    step = "ten times the level" if fractions else "the level"
    return (
        f"One curve: how {_code(name.model)} scores on {_code(name.dataset)} as typos rise, as a "
        f"mean over seeds. Compare runs by `{average_name(task)}` and the `Level` metrics. In "
        f"`{curve_name(task, fractions)}` **the step is {step} of typos**, so tables show it only "
        "at the highest level. The report and all the scores are under Artifacts."
    )


def experiment_description(charts: Mapping[str, str], step: str) -> str:
    """`charts` has a link for each data set."""
    links = ", ".join(f"[{_code(name)}]({link})" for name, link in charts.items())
    return (
        f"See the curves on {links}. Their step is {step}, and the level is the number of typos in "
        "100 characters. A `curve` run is a mean over seeds, and a `fit` run is one model."
    )


def export_description(plan: Plan, cell: Cell) -> str:
    behind = "" if cell.defense == NO_DEFENSE else f", behind {_code(cell.defense)}"
    return (
        f"A whole copy of {_code(plan.title(cell))}{behind}. The tags are its scores under "
        f"{_code(cell.noise)} typos, and the artifact `export/README.md` is its model card."
    )


def _joined(*parts: tuple[str | None, bool]) -> str:
    """Each part comes with whether it differs among the job's runs."""
    differing = [text for text, differs in parts if text and differs]
    shared = [text for text, differs in parts if text and not differs]
    return " · ".join(differing + shared)


def _code(name: str) -> str:
    """A description is Markdown, in which a user's text must stay text."""
    return "`" + " ".join(name.replace("`", "'").split())[:250] + "`"
