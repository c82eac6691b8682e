"""What a shard does to one part of the clean examples: typos first, then the defence."""

from collections.abc import Mapping
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from raybench._noise import Noise, mixed_levels
from raybench._plan import Shard
from raybench._spelling import Spellchecker, count_words
from raybench._store import Store
from raybench._store.records import NoiseConditions
from raybench._tasks import TASKS

#: What a shard's record holds. `covered` is its characters times the share that the layout has.
COUNTS = ("characters", "edits", "asked", "covered")


def edit_part(
    examples: pa.Table, shard: Shard, noises: Mapping[str, Noise], store: Store
) -> tuple[pa.Table, dict[str, int]]:
    task, counts = TASKS[shard.task], dict.fromkeys(COUNTS, 0)
    if typos := shard.typos:
        noise, rows = noises[typos.name], examples["row"].to_numpy()
        levels = mixed_levels(typos.levels, seed=typos.seed, rows=rows)
        for field in typos.fields:
            texts = task.texts(examples, field)
            edited = noise.apply(
                texts, levels, seed=typos.seed, split=shard.split, field=field, rows=rows
            )
            examples = task.rewrite(examples, field, edited)
            characters = pc.sum(pc.utf8_length(texts)).as_py()
            counts["characters"] += characters
            counts["edits"] += int(edited.edits.sum())
            counts["asked"] += int(edited.asked.sum())
            counts["covered"] += round(characters * noise.coverage(texts))
    if spelling := shard.spelling:
        location = store.files.location
        checker = _spellchecker(location, spelling.vocabulary, shard.task, shard.inputs)
        # In production nobody knows which inputs have typos, so all are corrected.
        for field in shard.inputs:
            examples = task.rewrite(examples, field, checker.correct(task.texts(examples, field)))
    return examples, counts


def conditions(record: Mapping[str, int]) -> NoiseConditions:
    """How noisy a shard really is. A clean shard's record is empty."""
    characters, edits, asked, covered = (record.get(name, 0) for name in COUNTS)
    return {
        "realised_level": 100 * edits / characters if characters else 0.0,
        "delivered": edits / asked if asked else 1.0,
        "coverage": covered / characters if characters else 1.0,
    }


@lru_cache(maxsize=2)
def _spellchecker(
    location: str, vocabulary: str | None, task: str, inputs: tuple[str, ...]
) -> Spellchecker:
    """It takes seconds to build, so a worker keeps it."""
    store = Store(location)
    parts = store.parts(store.whole_shard(vocabulary)) if vocabulary else ()
    return Spellchecker(
        count_words(TASKS[task].texts(part, field) for part in parts for field in inputs)
    )
