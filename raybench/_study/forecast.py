"""What `plan` says before a run: what it read, and the work, disk and time that are needed."""

from collections.abc import Iterator

from raybench._analysis.results import Results
from raybench._analysis.wording import counted, listing, one_line
from raybench._data import Split
from raybench._plan import Plan, Trial
from raybench._study.preparing import to_do
from raybench._study.speeds import H100, this_machine
from raybench._systems.work import Work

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
    fine_tunes = [trial for trial in trials if trial.training.operations]
    predictions = len({(one.cell.fit, one.cell.prediction) for one in results.unfinished})
    work = f"{counted(len(fine_tunes), 'fine-tune')} and " if fine_tunes else ""
    yield f"Work to do: {work}{counted(predictions, 'test set')} to answer."
    yield f"Disk: about {_bytes(_disk(plan, trials, fine_tunes))} in the store."

    if requests := sum(trial.testing.requests for trial in trials):
        tokens = sum(trial.testing.tokens for trial in trials)
        yield (
            f"Servers: at most {counted(round(requests), 'request')}, with about "
            f"{round(tokens, -2):,.0f} tokens. A text that typos leave unchanged is not sent again."
        )
    if foreseen := [trial for trial in trials if trial.is_foreseen and not trial.testing.requests]:
        total = sum((trial.training + trial.testing for trial in foreseen), Work())
        here, gpu = (
            f"{_duration(speed.seconds(total, len(foreseen)))} on {speed.device}"
            for speed in (this_machine(), H100)
        )
        yield (
            f"Time: roughly {here}, or {gpu}. That is worked out from the sizes of the text and "
            "the models, without downloads, and may be off by a factor of two or more."
        )
    if any(test.prediction.search for trial in trials for test in trial.tests.values()):
        yield "That allows for every query of the search, which usually needs far fewer."
    if len(foreseen) < len(trials):
        yield "The time that a server or your own function takes cannot be foreseen."


def _classes(split: Split) -> str:
    if not split.counts:
        return ""
    listed = [f"{name!r} {count:,}" for name, count in split.counts.items()]
    if len(listed) > _MOST_CLASSES:
        by_count = sorted(split.counts.items(), key=lambda pair: -pair[1])
        listed = [f"{name!r} {count:,}" for name, count in by_count]
        listed[_MOST_CLASSES // 2 : -_MOST_CLASSES // 2] = ["…"]
    return f", {counted(len(split.counts), 'label')}: {', '.join(listed)}"


def _disk(plan: Plan, trials: list[Trial], fine_tunes: list[Trial]) -> int:
    shards = {key for trial in trials for key in trial.shards}
    weights = [trial.fit.system.size for trial in fine_tunes]
    # A checkpoint holds the weights and Adam's two moments, and is kept until the next is whole.
    checkpoints = 2 * 3 * max(weights, default=0)
    texts = sum(plan.shards[key].characters for key in shards)
    vectors = sum(trial.testing.bytes_stored for trial in trials)
    return texts + sum(weights) + checkpoints + round(vectors)


def _bytes(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 1):.0f} MB"


def _duration(seconds: float) -> str:
    for unit, length in ("day", 86_400), ("hour", 3_600):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds / 60), 1), "minute")
