"""The loss from real typos beside each synthetic curve's prediction of it."""

from collections.abc import Iterator

from raybench._analysis.agreement import agreements
from raybench._analysis.bootstrap import Bootstrap
from raybench._analysis.curves import Curve, panels
from raybench._analysis.ranking import loss
from raybench._analysis.wording import label, seeds_note, title
from raybench._report.table import Entry, Row, Table

_NOTE = "A curve agrees where the paired interval of its difference from the real loss includes 0."


def agreement_tables(found: list[Curve], bootstrap: Bootstrap) -> Iterator[Table]:
    for panel in panels(curve for curve in found if curve.name.is_real):
        rows, first = [], panel[0]
        for real in panel:
            lost = Entry.of(loss(real, max(real.points), bootstrap), real.state(*real.points))
            rows.append(Row(label(real, panel), [lost, Entry("")]))
            rows += [
                Row(
                    f"predicted by {one.synthetic.name.noise}",
                    [Entry.of(one.predicted), Entry(one.verdict)],
                    aside=True,
                )
                for one in agreements(real, found, bootstrap)
            ]
        subtitle = f"Loss of {first.task.metric_title} at level {max(first.points):g}"
        yield Table(
            title(panel), subtitle, ["model", "loss", "the curve"], rows, (seeds_note(panel), _NOTE)
        )
