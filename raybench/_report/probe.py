"""What `raybench probe` shows: two tables, their rows for programs, and a chart."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from raybench._analysis.intervals import Interval
from raybench._probe.recovery import Probe, Recovery
from raybench._report.charts import model_styles, style_axes
from raybench._report.plot import add_legend, add_title, as_image, new_figure
from raybench._report.table import Entry, Row, Table
from raybench._report.views import View

FOOTNOTE = "Bands are 95% intervals. Dotted lines are the control: the word is random letters."


def probe_view(probe: Probe) -> View:
    rows = [row for model in probe.models for row in _rows(probe, model)]
    return View([_layers_table(probe), _models_table(probe)], rows, tuple(rows[0]))


def probe_image(probe: Probe, format: str) -> bytes:
    figure = new_figure(9, 4.6)
    axes = figure.add_subplot()
    names = [model.model for model in probe.models]
    add_legend(axes, draw_layers(axes, probe), names, loc="upper left", bbox_to_anchor=(1, 1))
    return as_image(figure, FOOTNOTE, format)


def draw_layers(axes: Axes, probe: Probe) -> list[Line2D]:
    styles, lines = model_styles(model.model for model in probe.models), []
    for model in probe.models:
        (colour, marker), layers = styles[model.model], np.arange(len(model.recovered))
        shares = [share.score() for share in model.recovered]
        value, low, high = np.array([(share.value, share.low, share.high) for share in shares]).T
        axes.fill_between(layers, low, high, color=colour, alpha=0.13, linewidth=0)
        axes.plot(layers, [share.observed[0] for share in model.control], ":", color=colour, lw=1.3)
        lines += axes.plot(layers, value, color=colour, marker=marker, mec="white", mew=0.7, lw=1.9)
    style_axes(axes, "layer (0 is the embeddings)", "share recovered")
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(13, integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_title(axes, "Misspelt words that each layer recovers", _conditions(probe))
    return lines


def _rows(probe: Probe, model: Recovery) -> Iterator[dict[str, Any]]:
    for layer, (share, control) in enumerate(zip(model.recovered, model.control, strict=True)):
        recovered = share.score()
        yield {
            "model": model.model,
            "layer": layer,
            "recovered": recovered.value,
            "low": recovered.low,
            "high": recovered.high,
            "token_ratio": model.token_ratio,
            **_columns("control", control.score()),
            **_columns("gap", probe.gap(share)),
            "uncentred": model.uncentred[layer].score().value,
        }


def _columns(name: str, figure: Interval) -> dict[str, float]:
    return {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}


def _layers_table(probe: Probe) -> Table:
    def entry(model: Recovery, layer: int) -> Entry:
        if layer >= len(model.recovered):
            return Entry("")
        return _percent(model.recovered[layer].score()).best_if(layer == model.best_layer)

    layers = range(max(len(model.recovered) for model in probe.models))
    return Table(
        "Misspelt words that each layer recovers",
        f"{_conditions(probe)}, with 95% intervals",
        ["layer", *(model.model for model in probe.models)],
        [Row(str(layer), [entry(model, layer) for model in probe.models]) for layer in layers],
        ("A word is recovered if its nearest clean word is the right one. Layer 0 is embeddings.",),
    )


def _models_table(probe: Probe) -> Table:
    def row(model: Recovery) -> Row:
        gap = Entry("") if model is probe.leader else _percent(probe.gap(model.best))
        entries = [
            Entry(str(model.best_layer)),
            _percent(model.best.score()),
            _percent(model.control[model.best_layer].score()),
            Entry(f"{model.token_ratio:.2f}×"),
        ]
        return Row(model.model, [*entries, gap] if has_rivals else entries)

    has_rivals = len(probe.models) > 1
    header = ["model", "layer", "recovered", "control", "tokens"]
    return Table(
        "Each model's best layer",
        "The control is what context alone recovers, when the word is random letters",
        [*header, "behind the best"] if has_rivals else header,
        [row(model) for model in sorted(probe.models, key=lambda model: -model.best.observed[0])],
    )


def _conditions(probe: Probe) -> str:
    misspelt, words = len(probe.sample.noisy.origins), len(probe.sample.words)
    return f"{probe.kind} typos at level {probe.level:g}, in {misspelt:,} of {words:,} words"


def _percent(share: Interval) -> Entry:
    return Entry.percent(share, decimals=1)
