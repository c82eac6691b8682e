"""What `plan` says before a run: what it read, and the work, time and disk that are needed."""

from collections import Counter
from collections.abc import Iterable, Iterator

from raybench._analysis.results import Results
from raybench._data import Split
from raybench._plan import Cell, Fit, Plan, Trial
from raybench._study.device_hours import ASSUMED_FLOPS, device_hours
from raybench._study.preparing import to_do
from raybench._systems.abilities import Billed, index_of
from raybench._wording import counted, device_time, listing, one_line

#: With more classes than this, only the commonest and the rarest are listed.
_MOST_CLASSES = 30
#: With more fits than this, each model has one line for a data set.
_MOST_FITS = 30
_ROWS = {"corpus": "document", "dictionary": "word"}


def states(results: Results) -> Iterator[str]:
    """Which fits are done, which have failed and why, and which are to do."""
    plan, is_large = results.plan, len(results.plan.fits) > _MOST_FITS
    by_model: dict[str, list[str]] = {}
    failed: dict[str, list[str]] = {}
    for of_fit in results.by_fit().values():
        cell, fit = of_fit[0].cell, of_fit[0].fit
        failure = next((result.failure for result in of_fit if result.failure), None)
        missing = {result.cell.prediction for result in of_fit if not result.score}
        state = "failed" if failure else "to do" if missing else "done"
        by_model.setdefault(f"{cell.dataset} · {cell.model}", []).append(state)
        line = f"{state:8}{plan.title(cell)}"
        if failure:
            line += f": {failure}"
            failed.setdefault(failure, []).append(plan.title(cell))
        elif missing and fit and fit.whole:
            line += f": no training, only {len(missing)} more to predict"
        if not is_large:
            yield line
    if is_large:
        yield from (f"{name}: {_tally(of_model)}" for name, of_model in by_model.items())
        yield from (f"failed  {listing(titles, 2)}: {cause}" for cause, titles in failed.items())
    total = _tally(state for of_model in by_model.values() for state in of_model)
    yield f"{counted(len(plan.fits), plan.fit_noun)}: {total}"


def what_was_read(plan: Plan) -> Iterator[str]:
    for name, dataset in plan.datasets.items():
        for side, split in dataset.splits.items():
            rows = counted(split.rows, _ROWS.get(side, "example"))
            if side == "typed" and dataset.typing:
                rows += f" at level {dataset.typing.level:g} in {listing(dataset.typing.fields)}"
            classes = "" if side == "validation" else _classes(split)
            yield one_line(f"{name}, {side}: {rows}{classes}")


def forecast(results: Results) -> Iterator[str]:
    plan = results.plan
    if not (trials := to_do(results)):
        return
    fits = [trial.fit for trial in trials if trial.training]
    weights, searches = list(map(_stored_bytes, fits)), [fit.tuning for fit in fits if fit.tuning]
    tests = {
        (result.cell.fit, result.cell.prediction): result.cell for result in results.unfinished
    }
    work = f"{counted(len(weights), 'fine-tune')} and " if weights else ""
    yield f"Work to do: {work}{counted(len(tests), 'test set')} to answer."
    if searches:
        candidates = sum(len(tuning.recipes) for tuning in searches)
        trained = sum(tuning.fits_trained for tuning in searches)
        yield (
            f"Searches: {candidates:,} candidate recipes. As the losers stop early, they train "
            f"as long as {round(trained, 1):,g} fine-tunes."
        )

    # A checkpoint holds the weights and Adam's two moments, and is kept until the next is whole.
    # A search keeps one for each candidate until its first rung is decided.
    checkpoints = 1 + max((len(tuning.recipes) for tuning in searches), default=1)
    disk = sum(weights) + checkpoints * 3 * max(weights, default=0)
    disk += sum(plan.shards[key].characters for key in {k for t in trials for k in t.shards})
    disk += sum(index.size() for index in {index_of(t.fit.system) for t in trials} if index)
    size = f"{disk / 1e9:.1f} GB" if disk >= 1e9 else f"{max(disk / 1e6, 1):.0f} MB"
    yield f"Disk: about {size} in the store."
    yield from _time(results, trials)

    if bills := [bill for cell in tests.values() if (bill := _bill(plan, cell))]:
        requests, tokens = map(sum, zip(*bills, strict=True))
        yield (
            f"Servers: at most {counted(requests, 'request')}, with about "
            f"{round(tokens, -2):,.0f} tokens. A text that typos leave unchanged is not sent again."
        )
        if any(map(plan.is_searched, tests.values())):
            yield "That allows for every query of the search, which usually needs far fewer."


def _stored_bytes(fit: Fit) -> float:
    size, rank = fit.system.about.size, fit.parameters.get("lora")
    # An adapter grows with the width and the depth, and the model with the width once more.
    return 2 * rank * size ** (2 / 3) if rank else size


def _tally(of_fits: Iterable[str]) -> str:
    counts = Counter(of_fits)
    return ", ".join(f"{counts[state]:,} {state}" for state in ("done", "failed", "to do"))


def _time(results: Results, trials: list[Trial]) -> Iterator[str]:
    """Functions and servers have no weights, and nothing tells how long they take."""
    known = [trial for trial in trials if trial.fit.system.about.size and trial.testing]
    if not known:
        return
    gpus = results.plan.job["resources"].get("gpus_per_worker")
    units = list(ASSUMED_FLOPS) if gpus is None else ["GPU" if gpus else "core"]
    for hours in device_hours(known, results.store, units):
        amount = device_time(hours.unit, hours.low, hours.high)
        if hours.device:
            measured = counted(hours.measured, "finished trial")
            yield f"Time on {hours.device}: {amount}, at the speeds of {measured} in this store."
        else:
            yield (
                f"Time on a {'GPU' if hours.unit == 'GPU' else 'CPU'}: {amount}, assuming "
                f"{ASSUMED_FLOPS[hours.unit] / 1e12:g} TFLOP/s a {hours.unit}. "
                "This store has measured none."
            )
    if unknown := len(trials) - len(known):
        yield (
            f"That leaves out {counted(unknown, results.plan.fit_noun)} of functions, of servers, "
            "or of data or models that are not fetched yet."
        )
    if any(index_of(trial.fit.system) for trial in known):
        yield "Embedding a corpus for the first time takes more, which is not forecast."


def _bill(plan: Plan, cell: Cell) -> tuple[int, float] | None:
    system, shard = plan.fits[cell.fit].system, plan.test_shard(cell)
    times = search.queries if (search := plan.predictions[cell.prediction].search) else 1
    if isinstance(system, Billed):
        return system.bill(times * shard.rows, times * shard.characters)
    return None


def _classes(split: Split) -> str:
    if not split.counts:
        return ""
    listed = [f"{name!r} {count:,}" for name, count in split.counts.items()]
    if len(listed) > _MOST_CLASSES:
        by_count = sorted(split.counts.items(), key=lambda pair: -pair[1])
        listed = [f"{name!r} {count:,}" for name, count in by_count]
        listed[_MOST_CLASSES // 2 : -_MOST_CLASSES // 2] = ["…"]
    return f", {counted(len(split.counts), 'label')}: {', '.join(listed)}"
