"""The degradation curves as one image."""

import io
import math
import textwrap
import warnings

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from raybench._analysis.results import Results
from raybench._report.charts import FAINT, INK, Chart, charts, draw
from raybench._wording import one_line

_MOST_CHARTS, _MOST_LABELS = 12, 12


def plot_png(results: Results) -> bytes:
    every = charts(results)
    shown = every[:_MOST_CHARTS]
    columns = 2 if len(shown) == 4 else min(len(shown), 3)
    rows = math.ceil(len(shown) / columns)
    layout = ConstrainedLayoutEngine(w_pad=0.18, h_pad=0.14)
    figure = Figure(figsize=(max(5.4 * columns, 7.5), 4.1 * rows + 0.5), layout=layout)
    for index, chart in enumerate(shown, start=1):
        _draw_with_words(figure.add_subplot(rows, columns, index), chart)

    seeds = shown[0].first.seeds
    note = f"Bands are 95% intervals from {'one seed' if seeds == 1 else f'{seeds} seeds'}."
    if any(line.real for chart in shown for line in chart.lines):
        note += " Hollow marks are people's own typos."
    if len(shown) < len(every):
        note += f" These are {len(shown)} of {len(every)} charts; the report has them all."
    figure.supxlabel(note, x=0.98, ha="right", color=FAINT, fontsize=8)
    image = io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes, which is warning enough.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(image, format="png", dpi=160)
    return image.getvalue()


def _draw_with_words(axes: Axes, chart: Chart) -> None:
    lines = draw(axes, chart)[:_MOST_LABELS]
    labels = [_short(line.label, 44) for line in chart.lines[:_MOST_LABELS]]
    legend = axes.legend(lines, labels, frameon=False, fontsize=9, labelcolor=INK)
    subtitle = textwrap.fill(_short(chart.conditions, 120), 64)
    words = [
        axes.set_title(
            _short(chart.dataset, 40),
            loc="left",
            color=INK,
            weight="bold",
            pad=21 + 11 * subtitle.count("\n"),
        ),
        axes.text(0, 1.03, subtitle, color=FAINT, fontsize=9, transform=axes.transAxes),
    ]
    for text in (*words, *legend.get_texts()):
        text.set_parse_math(False)


def _short(name: str, most: int) -> str:
    """Cut from the middle, since the names of models tend to differ at their ends."""
    name = one_line(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"
