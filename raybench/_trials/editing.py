"""What a shard does to one part of the clean examples: typos first, then the defence."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from raybench._defenses.base import Rewriter
from raybench._defenses.changes import as_edited, turn_by_turn
from raybench._noise import Edited, Noise, mixed_levels
from raybench._plan import Shard
from raybench._store import NoiseConditions
from raybench._systems.worker import Worker
from raybench._tasks import TASKS

#: What a shard's record holds. `covered` is its characters times the share that the layout has, and
#: `microseconds` is how long the defence took over the `timed` examples.
COUNTS = ("characters", "edits", "asked", "covered", "timed", "microseconds")
_TIMED_EXAMPLES = 100


def edit_part(
    examples: pa.Table, shard: Shard, noises: Mapping[str, Noise], worker: Worker
) -> tuple[pa.Table, dict[str, int]]:
    task, counts = TASKS[shard.task], dict.fromkeys(COUNTS, 0)
    if shard.typed:
        characters, edits = (pc.sum(examples[name]).as_py() for name in ("characters", "edits"))
        counts.update(characters=characters, covered=characters, edits=edits, asked=edits)
        examples = examples.drop_columns(["characters", "edits"])
    if typos := shard.typos:
        noise = noises[typos.name]
        for field in typos.fields:
            texts, edited = task.texts(examples, field), add_typos(examples, field, shard, noise)
            examples = task.rewrite(examples, field, edited)
            characters = pc.sum(pc.utf8_length(texts)).as_py()
            counts["characters"] += characters
            counts["edits"] += int(edited.edits.sum())
            counts["asked"] += int(edited.asked.sum())
            counts["covered"] += round(characters * noise.coverage(texts))
    with rewriter(shard, worker) as rewrite:
        if rewrite:
            sample = examples[:: max(len(examples) // _TIMED_EXAMPLES, 1)]
            timed = [text for role in shard.inputs for text in task.texts(sample, role).to_pylist()]
            if seconds := rewrite.seconds_for(timed):
                counts.update(timed=len(sample), microseconds=round(1e6 * seconds))
        return defend(examples, shard, rewrite), counts


def add_typos(examples: pa.Table, field: str, shard: Shard, noise: Noise) -> Edited:
    typos, rows = shard.typos, examples["row"].to_numpy()
    assert typos
    # Typos are seeded by the split's name, so adding the epoch to it gives each epoch new ones.
    epoch = "" if typos.epoch is None else f" in epoch {typos.epoch}"
    rates = [typos.rate] if typos.rate else typos.levels
    levels = mixed_levels(rates, seed=typos.seed, rows=rows, split=epoch)
    texts, split = TASKS[shard.task].texts(examples, field), shard.split + epoch
    if TASKS[shard.task].needs_every_word(field):
        noise = noise.keeping_words()
    return noise.apply(texts, levels, seed=typos.seed, split=split, field=field, rows=rows)


@contextmanager
def rewriter(shard: Shard, worker: Worker) -> Iterator[Rewriter | None]:
    """The shard's defence, loaded, if it has one."""
    if not shard.defense:
        yield None
        return
    with closing(shard.defense.load(TASKS[shard.task], shard.inputs, worker)) as rewrite:
        yield rewrite


def defend(examples: pa.Table, shard: Shard, rewrite: Rewriter | None) -> pa.Table:
    """In production nobody knows which inputs have typos, so all are rewritten."""
    if not rewrite:
        return examples
    task = TASKS[shard.task]
    for field in shard.inputs:
        texts = task.texts(examples, field)
        rewritten = turn_by_turn(rewrite, texts.to_pylist())
        examples = task.rewrite(examples, field, as_edited(texts, rewritten))
    return examples


def conditions(record: Mapping[str, int]) -> NoiseConditions:
    """How noisy a shard really is. A clean shard's record is empty."""
    characters, edits, asked, covered, timed, microseconds = (
        record.get(name, 0) for name in COUNTS
    )
    return {
        "realised_level": 100 * edits / characters if characters else 0.0,
        "delivered": edits / asked if asked else 1.0,
        "coverage": covered / characters if characters else 1.0,
        "defense_seconds": microseconds / timed / 1e6 if timed else None,
    }
