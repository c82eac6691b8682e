"""Recognising the runs that raybench 0.1.0 wrote.

Their keys left out too much, so one run can mix two data sets or two curves. Each is replaced.
"""

from collections.abc import Mapping
from typing import Any

from raybench._tracking.runs import Run
from raybench._tracking.values import milliseconds, texts


def is_old(key: str) -> bool:
    return "/" not in key


def replaced_by(run: Run, old_runs: Mapping[str, Any]) -> list[str]:
    """Of these old MLflow runs, the keys of those that were written from the same results."""
    if run.tags["kind"] == "fit":
        return [key for key in old_runs if run.key.startswith(f"{key}/")]
    params = texts(run.params).items()
    alike = {key: old.info for key, old in old_runs.items() if old.data.params.items() <= params}
    if not alike:
        return []
    # Names alone could match a curve from another recipe or store, so the times must match too.
    times = {milliseconds(point.time) for point in run.points()}
    return [key for key, old in alike.items() if old.start_time in times or old.end_time in times]
