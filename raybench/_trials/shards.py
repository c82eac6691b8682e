"""Writing the noisy shards that the store lacks, part by part."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from raybench._activity import advance, stage
from raybench._noise import Noise
from raybench._plan import Plan, Shard, Trial
from raybench._store import Attempt, Store, with_retries
from raybench._systems.worker import Worker
from raybench._trials.editing import edit_part

ShardPart = dict[str, Any]
#: Applies a function to each item, in any order and on any machine.
Mapper = Callable[[Callable[[ShardPart], ShardPart], list[ShardPart]], Iterable[ShardPart]]


@dataclass(frozen=True)
class _Target:
    shard: Shard
    source: Attempt
    path: str


def shards_of(trials: Iterable[Trial]) -> list[str]:
    return list(dict.fromkeys(key for trial in trials for key in trial.shards))


def write_shards(
    store: Store, plan: Plan, keys: Iterable[str], noises: Mapping[str, Noise], mapper: Mapper = map
) -> None:
    """Each shard is published once all its parts are written."""
    targets = {}
    for key in keys:
        if not store.shard(key):
            source = store.whole_shard(plan.shards[key].source.key)
            targets[key] = _Target(plan.shards[key], source, store.begin_shard(key))
    parts = [
        {"key": key, "part": name}
        for key, target in targets.items()
        for name in target.source.files
    ]
    if not parts:
        return

    def write_part(item: ShardPart) -> ShardPart:
        target = targets[item["key"]]
        examples = with_retries(store.part, target.source, item["part"])
        with TemporaryDirectory(prefix="raybench-") as scratch:
            worker = Worker(store, Path(scratch))
            examples, counts = edit_part(examples, target.shard, noises, worker)
        with_retries(store.save_part, target.path, item["part"], examples)
        return {"key": item["key"], **counts}

    stage("Adding typos")
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for done, counts in enumerate(mapper(write_part, parts), 1):
        key = counts.pop("key")
        totals[key].update(counts, parts=1)
        if totals[key]["parts"] == len(targets[key].source.files):
            store.publish_shard(targets[key].path, totals[key])
        advance(f"Adding typos: {done}/{len(parts)} parts")
