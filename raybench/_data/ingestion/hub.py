"""Splits of a Hub data set, or of a local folder laid out like one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from raybench._data.columns import Column, Record
from raybench._data.files import Origin
from raybench._data.formats import parquet
from raybench._data.source import Source
from raybench._errors import InputError


def _turn_off_telemetry() -> None:
    """The Hub's library reads this when it is imported."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def _quiet_datasets() -> Any:
    """The `datasets` library, set to report nothing."""
    _turn_off_telemetry()
    import datasets

    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    return datasets


def commit_of(source: Source) -> str | None:
    """What the data set's `revision` stands for now. None for a folder, or without the Hub."""
    if source.hub is None or Path(source.hub).is_dir():
        return None
    _turn_off_telemetry()
    import httpx2
    from huggingface_hub import HfApi

    # Reading then falls back on the cache, or explains the fault.
    with suppress(OSError, ValueError, httpx2.HTTPError):
        return HfApi().dataset_info(source.hub, revision=source.revision, timeout=15).sha
    return None


def has_split(source: Source, split: str) -> bool:
    """True in case of doubt, so that reading the split explains what is wrong."""
    datasets = _quiet_datasets()
    with suppress(OSError, ValueError):
        builder = datasets.load_dataset_builder(source.hub, source.config, revision=source.revision)
        return split in (builder.info.splits or builder.config.data_files or [split])
    return True


@dataclass
class HubSplit(Origin):
    source: Source
    split: str
    scratch: Path

    def __str__(self) -> str:
        return f"{self.source.hub}, split {self.split!r}"

    def read(self, columns: Sequence[Column]) -> Iterator[Record]:
        datasets, source = _quiet_datasets(), self.source
        datasets.disable_progress_bars()
        # `datasets` knows a local file by its path and its time of change, so its cache would go on
        # serving a file that was edited with that time kept. A cache in `scratch` starts empty.
        cache = str(self.scratch / "cache") if Path(source.hub or "").is_dir() else None
        options = {"revision": source.revision, "split": self.split, "cache_dir": cache}
        try:
            # Since version 4, `datasets` refuses a repository's loading script, and never runs it.
            data = datasets.load_dataset(source.hub, source.config, **options)
        except Exception as error:  # Network, name, split and format faults share no base class.
            cause = " ".join(str(error.__cause__ or error).split())[:400]
            raise InputError(
                f"{source.name}: cannot load {self} ({cause}). Check the id, config and split. "
                "To work without the Hub, give local files as `train:` and `test:` instead."
            ) from None
        batches = data.with_format("arrow").iter(parquet.BATCH)
        yield from parquet.records(data.features.arrow_schema, batches, columns, str(self))
