"""What a shard does to one part of the clean examples: typos first, then the defence."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from raybench._noise import Edited, Noise, mixed_levels
from raybench._plan import Shard, Spelling
from raybench._spelling import Spellchecker, count_words
from raybench._store import Store
from raybench._store.records import NoiseConditions
from raybench._tasks import TASKS

#: What a shard's record holds. `covered` is its characters times the share that the layout has.
#: `rewritten` is how many of the clean text's `words` the spell-checker would change, and
#: `microseconds` is how long it took over the `timed` examples.
COUNTS = ("characters", "edits", "asked", "covered", "words", "rewritten", "timed", "microseconds")
_TIMED_EXAMPLES = 100


def edit_part(
    examples: pa.Table, shard: Shard, noises: Mapping[str, Noise], store: Store
) -> tuple[pa.Table, dict[str, int]]:
    task, counts = TASKS[shard.task], dict.fromkeys(COUNTS, 0)
    written = examples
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
    if shard.spelling:
        checker = spellchecker(store, shard)
        sample = examples[:: max(len(examples) // _TIMED_EXAMPLES, 1)]
        timed = [text for field in shard.inputs for text in task.texts(sample, field).to_pylist()]
        counts.update(timed=len(sample), microseconds=round(1e6 * checker.seconds_for(timed)))
        for field in () if shard.typed else shard.inputs:
            rewritten, words = checker.count_rewritten(task.texts(written, field))
            counts["rewritten"] += rewritten
            counts["words"] += words
    return defend(examples, shard, store), counts


def add_typos(examples: pa.Table, field: str, shard: Shard, noise: Noise) -> Edited:
    typos, rows = shard.typos, examples["row"].to_numpy()
    assert typos
    # Typos are seeded by the split's name, so adding the epoch to it gives each epoch new ones.
    epoch = "" if typos.epoch is None else f" in epoch {typos.epoch}"
    levels = mixed_levels(typos.levels, seed=typos.seed, rows=rows, split=epoch)
    texts, split = TASKS[shard.task].texts(examples, field), shard.split + epoch
    return noise.apply(texts, levels, seed=typos.seed, split=split, field=field, rows=rows)


def defend(examples: pa.Table, shard: Shard, store: Store) -> pa.Table:
    """In production nobody knows which inputs have typos, so all are corrected."""
    task = TASKS[shard.task]
    for field in shard.inputs if shard.spelling else ():
        corrected = spellchecker(store, shard).correct(task.texts(examples, field))
        examples = task.rewrite(examples, field, corrected)
    return examples


def conditions(record: Mapping[str, int]) -> NoiseConditions:
    """How noisy a shard really is. A clean shard's record is empty."""
    characters, edits, asked, covered, words, rewritten, timed, microseconds = (
        record.get(name, 0) for name in COUNTS
    )
    return {
        "realised_level": 100 * edits / characters if characters else 0.0,
        "delivered": edits / asked if asked else 1.0,
        "coverage": covered / characters if characters else 1.0,
        "rewritten_share": rewritten / words if words else None,
        "defense_seconds": microseconds / timed / 1e6 if timed else None,
    }


def spellchecker(store: Store, shard: Shard) -> Spellchecker:
    assert shard.spelling
    return _spellchecker(store.files.location, shard.spelling, shard.task, shard.inputs)


@lru_cache(maxsize=2)
def _spellchecker(
    location: str, spelling: Spelling, task: str, inputs: tuple[str, ...]
) -> Spellchecker:
    """It takes seconds to build, so a worker keeps it."""
    store = Store(location)

    def parts(key: str | None) -> Iterable[pa.Table]:
        return store.parts(store.whole_shard(key)) if key else ()

    texts = (TASKS[task].texts(part, one) for part in parts(spelling.vocabulary) for one in inputs)
    rows = (row for part in parts(spelling.dictionary) for row in part.to_pylist())
    dictionary = {row["word"]: row["count"] for row in rows}
    return Spellchecker(count_words(texts), spelling.language, dictionary)
