"""Figures as PDF, SVG or PNG files, and a job's curves as one."""

import io
import math
import textwrap
import warnings
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from raybench._analysis.results import Results
from raybench._report.charts import FAINT, INK, charts, draw
from raybench._wording import one_line

_MOST_CHARTS, _MOST_LABELS = 12, 12


def curves_image(results: Results, format: str) -> bytes:
    every = charts(results)
    shown = every[:_MOST_CHARTS]
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    rows = math.ceil(len(shown) / columns)
    figure = new_figure(max(5.4 * columns, 7.5), 4.1 * rows + 0.5)
    for index, chart in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, columns, index)
        labels = [line.label for line in chart.lines]
        add_legend(axes, draw(axes, chart)[:_MOST_LABELS], labels[:_MOST_LABELS])
        add_title(axes, chart.dataset, chart.conditions)

    seeds = shown[0].first.seeds
    note = f"Bands are 95% intervals from {'one seed' if seeds == 1 else f'{seeds} seeds'}."
    if any(line.real for chart in shown for line in chart.lines):
        note += " Hollow marks are people's own typos."
    if len(shown) < len(every):
        note += f" These are {len(shown)} of {len(every)} charts; the report has them all."
    return as_image(figure, note, format)


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout=ConstrainedLayoutEngine(w_pad=0.18, h_pad=0.14))


def add_legend(axes: Axes, lines: list[Line2D], names: list[str], **placing: Any) -> None:
    labels = [_short(name, 44) for name in names]
    legend = axes.legend(lines, labels, frameon=False, fontsize=9, labelcolor=INK, **placing)
    for text in legend.get_texts():
        text.set_parse_math(False)


def add_title(axes: Axes, title: str, subtitle: str) -> None:
    subtitle = textwrap.fill(_short(subtitle, 120), 64)
    pad = 21 + 11 * subtitle.count("\n")
    axes.set_title(
        _short(title, 40), loc="left", color=INK, weight="bold", pad=pad, parse_math=False
    )
    axes.text(
        0, 1.03, subtitle, color=FAINT, fontsize=9, transform=axes.transAxes, parse_math=False
    )


def as_image(figure: Figure, footnote: str, format: str) -> bytes:
    figure.supxlabel(footnote, x=0.98, ha="right", color=FAINT, fontsize=8)
    image = io.BytesIO()
    # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
    with warnings.catch_warnings(), rc_context({"pdf.fonttype": 42}):
        # A name in a script that the font lacks is drawn as boxes, which is warning enough.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(image, format=format, dpi=160)
    return image.getvalue()


def _short(name: str, most: int) -> str:
    """Cut from the middle, since the names of models tend to differ at their ends."""
    name = one_line(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"
