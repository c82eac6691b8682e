"""Degradation curves with their bands, drawn the same way for the image and the page."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from raybench._analysis.agreement import is_counterpart
from raybench._analysis.curves import Curve, grouped, rivals
from raybench._analysis.intervals import Interval
from raybench._analysis.results import Results
from raybench._report.wording import conditions, label

#: Okabe and Ito's colours, with an indigo in place of the yellow, which is faint on white.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#333333")
#: Shapes tell the lines apart in grey. Seven of them with eight colours make 56 styles.
MARKERS = ("o", "s", "^", "D", "v", "p", "<")
INK, FAINT, GRID = "#1c2530", "#5b6673", "#e3e7ec"
_MOST_TICKS = 11


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    marker: str
    curve: Curve
    #: The level and the score of the text as people really typed it.
    real: tuple[float, Interval] | None = None


@dataclass(frozen=True)
class Chart:
    dataset: str
    conditions: str
    lines: list[Line]
    #: The range of the score's axis. A data set's charts share it, so they can be compared.
    span: tuple[float, float]

    @property
    def first(self) -> Curve:
        return self.lines[0].curve


def model_styles(models: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Each model's colour and marker, which it keeps throughout."""
    return {
        model: (COLOURS[at % len(COLOURS)], MARKERS[at % len(MARKERS)])
        for at, model in enumerate(dict.fromkeys(models))
    }


def charts(results: Results) -> list[Chart]:
    """One for each group of rivals, and one for each model's matrix."""
    styles, found = model_styles(curve.name.model for curve in results.curves), []
    for same_data in grouped(results.curves, "dataset"):
        dataset, span = same_data[0].name.dataset, _span(same_data)
        synthetic = [c for c in same_data if not c.name.is_row_of_a_matrix and not c.name.is_real]
        reals = [curve for curve in same_data if curve.name.is_real]
        # Real typos are a point on their counterpart's chart, or failing that a chart of their own.
        alone = [real for real in reals if not any(is_counterpart(c, real) for c in synthetic)]
        # A worst case is drawn under the random curve with the same kind of typo, if there is one.
        twins = {curve: _worst_cases(curve, synthetic, results.plan.noises) for curve in synthetic}
        drawn_under = {worst for found in twins.values() for worst in found}
        for group in rivals(curve for curve in (*synthetic, *alone) if curve not in drawn_under):
            lines = [
                Line(label(c, group), *styles[c.name.model], c, _real_point(c, reals))
                for c in group
            ]
            lines += [
                Line(f"{label(c, group)}, {worst.name.noise}", *styles[c.name.model], worst)
                for c in group
                for worst in twins.get(c, ())
            ]
            found.append(Chart(dataset, conditions(group), lines, span))
        matrices = (curve for curve in same_data if curve.name.is_row_of_a_matrix)
        for group in grouped(matrices, "noise", "defense", "model"):
            shades = colormaps["viridis"](np.linspace(0, 0.8, len(group)))
            lines = [
                Line(f"trained at {curve.name.train_level:g}", to_hex(shade), marker, curve)
                for curve, shade, marker in zip(group, shades, cycle(MARKERS))
            ]
            found.append(Chart(dataset, f"{group[0].name.model}, {conditions(group)}", lines, span))
    return found


def _worst_cases(curve: Curve, others: list[Curve], noises: Mapping[str, object]) -> list[Curve]:
    noise = curve.name.noise
    return [
        other
        for other in others
        if other.is_worst_case and not curve.is_worst_case
        if replace(other.name, noise=noise) == curve.name
        and noises[other.name.noise] == noises[noise]
    ]


def _real_point(curve: Curve, reals: list[Curve]) -> tuple[float, Interval] | None:
    own = ((max(real.points), real) for real in reals if is_counterpart(curve, real))
    return next(((level, score) for level, real in own if (score := real.score(level))), None)


def draw(axes: Axes, chart: Chart) -> list[Line2D]:
    """The lines and axes, but no names. A level with no score leaves a gap in its line."""
    drawn = []
    for line in chart.lines:
        levels = list(line.curve.points)
        points = map(line.curve.score, levels)
        value, low, high = np.array(
            [(point.value, point.low, point.high) if point else (np.nan,) * 3 for point in points]
        ).T
        axes.fill_between(levels, low, high, color=line.colour, alpha=0.13, linewidth=0)
        # A band needs two points in a row, so a lone point gets a bar.
        gaps = np.pad(np.isnan(value), 1, constant_values=True)
        lone = gaps[:-2] & gaps[2:]
        axes.vlines(np.array(levels)[lone], low[lone], high[lone], line.colour, alpha=0.3, lw=4)
        style: dict[str, Any] = {
            "color": line.colour,
            "marker": line.marker,
            "mec": "white",
            "mew": 0.7,
        }
        dashes = "--" if line.curve.is_worst_case else "-"
        drawn += axes.plot(
            levels, value, ls=dashes, lw=1.9, ms=6.5, clip_on=False, zorder=3, **style
        )
        if line.real:
            level, score = line.real
            hollow: dict[str, Any] = style | {"mec": line.colour, "mfc": "white", "mew": 1.6}
            axes.vlines(level, score.low, score.high, line.colour, lw=1, zorder=4)
            axes.plot(level, score.value, ms=7.5, zorder=5, **hollow)
    if not any(line.curve.at(level) for line in chart.lines for level in line.curve.points):
        axes.text(0.5, 0.5, "no scores", color=FAINT, ha="center", transform=axes.transAxes)

    levels = sorted({level for line in chart.lines for level in line.curve.points})
    shown = sorted([*levels, *(line.real[0] for line in chart.lines if line.real)])
    reach = (shown[-1] - shown[0]) or 10
    axes.set_xlim(shown[0] - 0.03 * reach, shown[-1] + 0.03 * reach)
    axes.set_ylim(chart.span)
    if len(levels) <= _MOST_TICKS and (np.diff(levels) > reach / 15).all():
        axes.set_xticks(levels, [f"{level:g}" for level in levels])
    style_axes(axes, "level of typos (%)", chart.first.task.metric_title)
    return drawn


def style_axes(axes: Axes, across: str, up: str) -> None:
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.set_xlabel(across, color=FAINT)
    axes.set_ylabel(up, color=FAINT)
    axes.tick_params(length=0, pad=5, labelcolor=FAINT)
    axes.grid(axis="y", color=GRID)
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(FAINT)


def _span(curves: list[Curve]) -> tuple[float, float]:
    scores = [score for curve in curves for score in map(curve.score, curve.points) if score]
    low = min((score.low for score in scores), default=0)
    high = max((score.high for score in scores), default=1)
    room = max(0.05 * (high - low), 0.005)
    return low - room, high + room
