"""`raybench status`."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from raybench._cli.options import JobFile, StoreOption
from raybench._console import out
from raybench._errors import InputError
from raybench._wording import counted, device_time, listing, one_line

if TYPE_CHECKING:
    from raybench._study.status import FitStatus, Status

_WATCH_SECONDS = 5


def status(
    job: JobFile,
    watch: Annotated[bool, typer.Option("--watch", help="Go on until the run ends.")] = False,
    format: Annotated[Literal["text", "json"], typer.Option(help="How to print.")] = "text",
    store: StoreOption = None,
) -> None:
    """Show how far a job has got, and the device-hours that it has used."""
    from raybench._job import Job
    from raybench._store import Store
    from raybench._study.status import StatusReader

    parsed = Job.from_yaml(job)
    if not (opened := Store(store)).exists():
        raise InputError(f"There is no store at {opened}. Give the --store that the job runs with.")
    reader, has_run, shown = StatusReader(parsed, opened), False, None
    while True:
        found = reader.read()
        if format == "json":
            print(json.dumps(asdict(found)), flush=True)
        elif (text := "\n".join(map(one_line, _lines(found, reader.plan.fit_noun)))) != shown:
            if watch:
                out.clear()
            out.print(shown := text, soft_wrap=True)
        # A run that was just submitted may not have begun, so `--watch` waits for one.
        if not watch or found.state == "finished" or (has_run and found.state != "running"):
            raise typer.Exit(0 if found.state in ("running", "finished") else 1)
        has_run = found.state == "running"
        time.sleep(_WATCH_SECONDS)


def _lines(status: "Status", noun: str) -> Iterator[str]:
    yield f"{status.name} {_headline(status)}"
    counts = Counter({"done": 0, "running": 0, "waiting": 0, "failed": 0})
    counts.update(fit.state for fit in status.fits)
    states = ", ".join(f"{count:,} {state}" for state, count in counts.items())
    yield f"{counted(counts.total(), noun)}: {states}"
    hours = {"GPU": status.gpu_hours, "core": status.core_hours}
    if used := [device_time(device, amount) for device, amount in hours.items() if amount]:
        lost = f", including {counted(status.lost_attempts, 'lost attempt')}"
        yield f"Used: {listing(used)}{lost if status.lost_attempts else ''}."
    if untimed := sum(fit.state == "done" and not fit.attempts for fit in status.fits):
        yield f"An earlier release did {counted(untimed, noun)}, and kept no record of the time."
    failed: dict[str, list[str]] = {}
    for fit in status.fits:
        if fit.state == "running":
            yield f"running {fit.title}: on {fit.node}{_training(fit)}"
        elif fit.cause:
            cause = f"on {fit.node}: {fit.cause}" if fit.node else fit.cause
            failed.setdefault(cause, []).append(fit.title)
    for cause, titles in failed.items():
        yield f"failed  {listing(titles, most=2)}: {cause}"


def _headline(status: "Status") -> str:
    match status.state:
        case "running" if status.seconds_left:
            return f"is running, with about {timedelta(seconds=round(status.seconds_left))} left."
        case "running":
            return "is running."
        case "not started":
            return "has not started in this store, with these settings and this data."
        case "stopped" if status.updated:
            when = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(status.updated))
            return (
                f"stopped without finishing. Its driver, on {status.driver}, last wrote at {when}. "
                "Run it again to go on."
            )
        case "stopped":
            return "is unfinished, and nothing is running. Run it again to go on."
        case "failed":
            return "has ended with failures. Run it again to retry them."
    return "has finished."


def _training(fit: "FitStatus") -> str:
    if not fit.steps:
        return ""
    step = "testing" if fit.step == fit.steps else f"step {fit.step:,} of {fit.steps:,}"
    return f", {step}" if fit.loss is None else f", {step}, loss {fit.loss:.3g}"
