"""Charts for the page, as inline SVG. They hold no text of the user's, so they need no escaping."""

import io
import re

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from raybench._report.charts import FAINT, GRID, Chart, draw

_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
#: The colours that the page's dark theme replaces.
_VARIABLES = {
    FAINT: "faint",
    GRID: "rule",
    "#ffffff": "card",
    "#332288": "indigo",
    "#333333": "coal",
}


def themed(styles: str) -> str:
    for colour, variable in _VARIABLES.items():
        styles = styles.replace(colour, f"var(--{variable})")
    return styles


def chart_svg(chart: Chart, number: int) -> Markup:
    # Sized for a phone, and scaled up from there. The salt makes ids stable, and unique in a page.
    figure = Figure(figsize=(5, 3.4))
    figure.subplots_adjust(left=0.145, right=0.985, bottom=0.14, top=0.97)
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": str(number), "font.size": 11.5}):
        draw(figure.add_subplot(), chart)
        figure.savefig(text, format="svg", transparent=True, metadata=_NO_METADATA)
    svg = text.getvalue()
    return Markup(themed(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])))


def marker_svg(colour: str, marker: str) -> Markup:
    """A line's marker, for a legend that the browser can wrap."""
    style = MarkerStyle(marker)
    [outline] = style.get_path().to_polygons(style.get_transform() + Affine2D().scale(10, -10))
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in np.asarray(outline))
    return Markup(
        '<svg class="marker" viewBox="-7 -7 14 14" aria-hidden="true">'
        '<polygon points="{}" style="fill: {}"/></svg>'
    ).format(points, themed(colour))
