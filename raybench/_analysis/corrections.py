"""The real messages whose answer changes when a defence corrects them: what typos cost today."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from raybench._analysis.curves import Curve
from raybench._analysis.pairs import Pair
from raybench._analysis.results import Results


@dataclass(frozen=True)
class Correction:
    text: str
    corrected: str
    answer: str
    new_answer: str
    #: How often the message occurs.
    count: int


def corrections(results: Results, defended: Curve) -> list[Correction] | None:
    """The commonest first. None unless level 0 is done both with the defence and without."""
    plain = next((one for one in results.curves if one.name == defended.name.undefended), None)
    if not plain or 0 not in plain.points or not (plain.mean(0) and defended.state(0) == "done"):
        return None
    if not (pair := Pair(results, plain.points[0][0], defended.points[0][0])).examples:
        return None
    changed = np.flatnonzero(pair.broken)
    old, new = (texts.take(changed) for texts in pair.texts)
    table = pa.table({"old": old, "new": new, "at": changed}).group_by(["old", "new"])
    rows = table.aggregate([("at", "min"), ("at", "count")]).to_pylist()
    return [
        Correction(row["old"], row["new"], *pair.shown(row["at_min"])[1:], row["at_count"])
        for row in sorted(rows, key=lambda row: (-row["at_count"], row["at_min"]))
    ]
