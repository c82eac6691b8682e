"""The loss from real typos beside each synthetic curve's prediction of it."""

from collections.abc import Iterator

from raybench._analysis.agreement import agreements
from raybench._analysis.curves import Curve, panels
from raybench._report.table import Entry, Row, Table
from raybench._report.wording import agreement_verdict, label, seeds_note, title

_NOTE = "A curve agrees where the paired interval of its difference from the real loss includes 0."


def agreement_tables(found: list[Curve]) -> Iterator[Table]:
    for panel in panels(curve for curve in found if curve.name.is_real):
        rows, first = [], panel[0]
        for real in panel:
            lost = Entry.of(real.loss(max(real.points)), real.state(*real.points))
            rows.append(Row(label(real, panel), [lost, Entry("")]))
            for agreement in agreements(real, found):
                entries = [Entry.of(agreement.predicted), Entry(agreement_verdict(agreement))]
                rows.append(
                    Row(f"predicted by {agreement.synthetic.name.noise}", entries, aside=True)
                )
        subtitle = f"Loss of {first.task.metric_title} at level {max(first.points):g}"
        yield Table(
            title(panel), subtitle, ["model", "loss", "the curve"], rows, (seeds_note(panel), _NOTE)
        )
