"""What `plan` says before a run: what it read, and the work and the disk that are needed."""

from collections.abc import Iterator

from raybench._analysis.results import Results
from raybench._data import Split
from raybench._plan import Cell, Plan
from raybench._study.preparing import to_do
from raybench._systems.abilities import Billed, index_of
from raybench._wording import counted, listing, one_line

#: With more classes than this, only the commonest and the rarest are listed.
_MOST_CLASSES = 30
_ROWS = {"corpus": "document", "dictionary": "word"}


def what_was_read(plan: Plan) -> Iterator[str]:
    for name, dataset in plan.datasets.items():
        for side, split in dataset.splits.items():
            rows = counted(split.rows, _ROWS.get(side, "example"))
            if side == "typed" and dataset.typing:
                rows += f" at level {dataset.typing.level:g} in {listing(dataset.typing.fields)}"
            yield one_line(f"{name}, {side}: {rows}{_classes(split)}")


def forecast(results: Results) -> Iterator[str]:
    plan = results.plan
    if not (trials := to_do(results)):
        return
    weights = [trial.fit.system.about.size for trial in trials if trial.training]
    tests = {
        (result.cell.fit, result.cell.prediction): result.cell for result in results.unfinished
    }
    work = f"{counted(len(weights), 'fine-tune')} and " if weights else ""
    yield f"Work to do: {work}{counted(len(tests), 'test set')} to answer."

    # A checkpoint holds the weights and Adam's two moments, and is kept until the next is whole.
    disk = sum(weights) + 2 * 3 * max(weights, default=0)
    disk += sum(plan.shards[key].characters for key in {k for t in trials for k in t.shards})
    disk += sum(index.size() for index in {index_of(t.fit.system) for t in trials} if index)
    size = f"{disk / 1e9:.1f} GB" if disk >= 1e9 else f"{max(disk / 1e6, 1):.0f} MB"
    yield f"Disk: about {size} in the store."

    if bills := [bill for cell in tests.values() if (bill := _bill(plan, cell))]:
        requests, tokens = map(sum, zip(*bills, strict=True))
        yield (
            f"Servers: at most {counted(requests, 'request')}, with about "
            f"{round(tokens, -2):,.0f} tokens. A text that typos leave unchanged is not sent again."
        )
        if any(map(plan.is_searched, tests.values())):
            yield "That allows for every query of the search, which usually needs far fewer."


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
