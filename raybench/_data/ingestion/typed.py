"""The test examples as people really typed them, and how many edits that made."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from rapidfuzz.distance import OSA

from raybench._data import limits
from raybench._data.files import Origin
from raybench._data.ingestion.staging import Staged
from raybench._data.parsing import labels
from raybench._data.parts import texts, write_parts
from raybench._data.source import Source, Split, Typing
from raybench._errors import InputError
from raybench._tasks import replace_column
from raybench._wording import brief

#: Texts that differ by more than this are hardly the same texts.
_HIGHEST_LEVEL = 50


def write_typed(
    source: Source, staged: Staged, test: Staged, respellings: dict[str, str], folder: Path
) -> tuple[Split, Typing]:
    """Takes the rows that are in `folder/test`. Each gets its `edits` and its `characters`."""
    origin, inputs, target = staged.origin, test.inputs, source.shape.target
    if staged.rows != test.rows or staged.inputs != inputs:
        raise InputError(
            f"{origin} has {staged.rows:,} examples and {test.origin} has {test.rows:,}. "
            "`typed` needs the same examples and columns, in the same order."
        )
    batches = (labels.respell(batch, target, respellings) for batch in staged.batches())
    clean = pq.read_table(folder / "test").combine_chunks()
    rows = clean["row"].combine_chunks()
    typed = pa.Table.from_batches(batch.filter(pc.is_in(batch["row"], rows)) for batch in batches)
    if not (target.points_into_text or source.unlabelled):
        _check_labels(origin, clean, typed, target.name)
    fields, edits, characters = [], np.zeros(len(clean), np.int64), np.zeros(len(clean), np.int64)
    for role, old, new in zip(inputs, texts(clean, inputs), texts(typed, inputs), strict=True):
        # A space at a line's end is the file's doing, and no typo.
        old, new = pc.utf8_trim_whitespace(old), pc.utf8_trim_whitespace(new)
        if not old.equals(new):
            fields.append(role.name)
            longest = pc.max_element_wise(pc.utf8_length(old), pc.utf8_length(new))
            if (pc.max(longest.filter(pc.not_equal(old, new))).as_py() or 0) > limits.TYPED:
                raise origin.error(
                    "a text that differs from the test data's is over the limit of "
                    f"{limits.TYPED:,} characters. Shorten it in both files, or leave it out."
                )
            edits += list(map(OSA.distance, old.to_pylist(), new.to_pylist()))
            characters += pc.utf8_length(old).to_numpy()
    if not fields:
        raise origin.error("its texts are the test texts. Give them with their typos.")
    if (level := 100 * edits.sum() / max(characters.sum(), 1)) > _HIGHEST_LEVEL:
        raise origin.error(
            f"its texts differ from the test texts by {level:.0f} edits per 100 "
            "characters. Give the same examples in the same order."
        )
    # The test examples' other columns stay, such as the groups that are resampled together.
    for role in (*inputs, target):
        clean = replace_column(clean, role.name, typed[role.name])
    table = clean.append_column("edits", [edits]).append_column("characters", [characters])
    parts = table.to_batches(max_chunksize=8192)
    split = write_parts(parts, inputs, target, folder / "typed", unlabelled=source.unlabelled)
    return split, Typing(max(round(float(level), 1), 0.1), tuple(fields))


def _check_labels(origin: Origin, clean: pa.Table, typed: pa.Table, name: str) -> None:
    columns = (clean["row"], clean[name], typed[name])
    for row, old, new in zip(*(column.to_pylist() for column in columns), strict=True):
        if old != new:
            raise origin.error(
                f"example {row + 1:,} has the {name} {brief(new)}, and in the test data "
                f"{brief(old)}. Give the same examples in the same order."
            )
