"""What the store holds, and where. docs/reference/store.md describes the layout."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import pyarrow as pa

from raybench._console import warn
from raybench._errors import InputError
from raybench._secrets import redact
from raybench._store import attempts, integrity
from raybench._store.answer_log import AnswerLog, Facts
from raybench._store.attempts import Attempt
from raybench._store.files import Files
from raybench._store.records import Failure, FitRecord, LegRecord, PredictionRecord
from raybench._store.retries import is_full

FORMAT = 1
_MARKER = "store.json"
_TABLE, _REQUESTS = "examples.parquet", "requests.parquet"
#: What every release has recorded, and readers rely on.
_OF_A_FIT = ("losses", "seconds", "device", "precision", "workers", "threads", "versions")
_OF_A_PREDICTION = ("n", "realised_level", "token_ratio", "truncated_share")


class Store:
    """As it is opened, it only reads. `for_writing` gives one that may change it."""

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        given = os.fspath(location or os.environ.get("RAYBENCH_STORE") or "raybench-store")
        self.files = Files(given, is_writable=False)
        #: For commands that people see: a folder as it was typed, a URI without its credentials.
        self.as_given = given if self.files.folder else str(self)
        self._on_repair: Callable[[str], None] = warn
        #: The attempts whose files have all been read once, and need no second check.
        self._readable: set[str] = set()

    def for_writing(self, on_repair: Callable[[str], None] = warn) -> "Store":
        """It also removes each damaged file that it meets, and tells `on_repair`."""
        store = Store(self.files.location)
        store.files.is_writable, store.as_given, store._on_repair = True, self.as_given, on_repair
        return store

    @property
    def is_writable(self) -> bool:
        return self.files.is_writable

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.files.location, self.is_writable)

    def __str__(self) -> str:
        return self.files.locate("")

    def exists(self) -> bool:
        """Whether there is a store here. One that this version cannot read is refused."""
        try:
            marker = self._marker()
        except OSError as error:
            raise self._unusable("read", error) from None
        if marker and marker["format"] != FORMAT:
            raise InputError(
                f"The store {self} has format {marker['format']}, and this version of "
                f"raybench reads format {FORMAT}. Upgrade raybench, or choose another --store."
            )
        return bool(marker)

    def create(self) -> None:
        """Make the store if it is new, and prove that it can be written."""
        self.exists()
        try:
            self.check_room()
        except OSError as error:
            if is_full(error):
                raise
            raise self._unusable("write to", error) from None

    def check_room(self) -> None:
        """Raise OSError if not even a small file can be written."""
        self.note_upgrade(self.last_upgrade())

    def last_upgrade(self) -> int:
        """0 if the last to write here was a release that notes none."""
        return self._marker().get("upgrade", 0)

    def note_upgrade(self, number: int) -> None:
        self.files.write_json(_MARKER, {"format": FORMAT, "upgrade": number})

    # What a job's names resolved to, and the plans made from that.

    def pin(self, key: str) -> Any:
        match integrity.unsealed(self.files.read_json(f"pins/{key}.json")):
            case {"fingerprint": _, "version": _, "facts": _} as pin:
                return pin
        return None

    def save_pin(self, key: str, facts: Mapping[str, Any]) -> None:
        self.files.write_json(f"pins/{key}.json", integrity.sealed(facts))

    def plan(self, key: str) -> Any:
        match integrity.unsealed(self.files.read_json(f"plans/{key}.json")):
            case {"name": str(), "saved": int() | float()} as plan:
                return plan
        return None

    def plans(self) -> list[Any]:
        """Every job that has run here, the latest last."""
        keys = [name.removesuffix(".json") for name in self.files.sizes("plans")]
        return sorted(filter(None, map(self.plan, keys)), key=lambda plan: plan["saved"])

    def save_plan(self, key: str, plan: Mapping[str, Any]) -> None:
        self.files.write_json(f"plans/{key}.json", integrity.sealed({**plan, "saved": time.time()}))

    # Shards.

    def shard(self, key: str) -> Attempt | None:
        return self._first_readable(f"shards/{key}")

    def whole_shard(self, key: str) -> Attempt:
        """For workers, which need not read every part twice: the driver has checked the shard."""
        if (shard := self._first_whole(f"shards/{key}")) is None:
            raise FileNotFoundError(f"the shard {key} is gone from {self}")
        return shard

    def save_shard(self, key: str, parts: Path) -> Attempt:
        return attempts.publish_files(self.files, f"shards/{key}", _contents(parts), {})

    def begin_shard(self, key: str) -> str:
        """A place for many workers to write parts to, until `publish_shard`."""
        return attempts.new_attempt(f"shards/{key}")

    def save_part(self, path: str, name: str, examples: pa.Table) -> None:
        self.files.write_table(f"{path}/{name}", examples)

    def publish_shard(self, path: str, record: Mapping[str, Any]) -> Attempt:
        return attempts.publish(self.files, path, record)

    def part(self, shard: Attempt, name: str) -> pa.Table:
        return self.files.read_table(f"{shard.path}/{name}")

    def shard_parts(self, key: str) -> Iterator[pa.Table]:
        shard = self.whole_shard(key)
        return (self.part(shard, name) for name in shard.files)

    def examples(self, key: str) -> pa.Table | None:
        """A whole shard, for a reader that can do without it."""
        shard = self.shard(key)
        return pa.concat_tables(self.part(shard, name) for name in shard.files) if shard else None

    # Models from local folders, copied here for nodes that cannot see those folders.

    def model(self, revision: str) -> Attempt | None:
        return self._first_whole(f"models/{revision}")

    def save_model(self, revision: str, files: Mapping[str, Path]) -> Attempt:
        return attempts.publish_files(self.files, f"models/{revision}", files, {})

    # Fits.

    def fit(self, key: str, predictions: Collection[str] = ()) -> Attempt | None:
        """The attempt that a job reads its results from: the one with most of its predictions.

        A fit whose weights were deleted may since have been trained again for another job. The
        first job keeps its rows, and no curve mixes the predictions of two trainings.
        """
        found = attempts.published(self.files, f"fits/{key}", _OF_A_FIT)

        def shortfall(attempt: Attempt) -> tuple[int, bool]:
            missing = sum(not self.prediction(attempt, wanted) for wanted in predictions)
            return missing, bool(missing) and not attempt.whole

        return min(found, key=shortfall) if found[1:] else next(iter(found), None)

    def fit_with_weights(self, key: str) -> Attempt | None:
        """The attempt that new predictions are made with."""
        return next(self._whole(f"fits/{key}", _OF_A_FIT), None)

    def save_fit(self, key: str, folder: Path, record: FitRecord) -> Attempt:
        return attempts.publish_files(self.files, f"fits/{key}", _contents(folder), record)

    def failure(self, key: str) -> Failure | None:
        match self.files.read_json(_failure_path(key)):
            case {"cause": str()} as failure:
                return cast(Failure, failure)
        return None

    def save_failure(self, key: str, cause: str, traceback: str, node: str | None = None) -> None:
        failure = Failure(cause=redact(cause), traceback=redact(traceback), node=node)
        self.files.write_json(_failure_path(key), failure)

    def clear_failure(self, key: str) -> None:
        self.files.remove_file(_failure_path(key))

    # The legs of a fit's search among recipes.

    def legs(self, key: str) -> list[LegRecord]:
        """By rung and candidate. Where two drivers ran the same one, the earlier counts."""
        found = reversed(attempts.published(self.files, f"searches/{key}"))
        first = {(leg.record["rung"], leg.record["candidate"]): leg.record for leg in found}
        return [cast(LegRecord, first[place]) for place in sorted(first)]

    def save_leg(self, key: str, record: LegRecord) -> None:
        attempts.publish_files(self.files, f"searches/{key}", {}, record)

    def remove_candidate(self, key: str, candidate: int) -> None:
        self.files.remove_folder(f"checkpoints/{key}/{candidate}")

    # Checkpoints of fits that are still training.

    def checkpoint(self, key: str, up_to: float = math.inf) -> Attempt | None:
        """The latest, up to some step."""
        whole = self._whole(f"checkpoints/{key}", ["step"])
        found = (checkpoint for checkpoint in whole if checkpoint.record["step"] <= up_to)
        return max(found, key=lambda checkpoint: checkpoint.record["step"], default=None)

    def save_checkpoint(self, key: str, folder: Path, step: int) -> Attempt:
        record = {"step": step}
        return attempts.publish_files(self.files, f"checkpoints/{key}", _contents(folder), record)

    def remove(self, attempt: Attempt) -> None:
        self.files.remove_folder(attempt.path)

    def remove_checkpoints(self, keys: Collection[str]) -> None:
        for key in {name.partition("/")[0] for name in self.files.sizes("checkpoints")} & {*keys}:
            self.files.remove_folder(f"checkpoints/{key}")

    # A prediction is saved in its fit's folder, and a score in its prediction's folder.

    def prediction(self, fit: Attempt, key: str) -> Attempt | None:
        return self._first_readable(f"{fit.path}/predictions/{key}", _OF_A_PREDICTION)

    def save_prediction(
        self,
        fit: Attempt,
        key: str,
        table: pa.Table,
        record: PredictionRecord,
        requests: pa.Table | None = None,
    ) -> Attempt:
        tables = {_TABLE: table} | ({_REQUESTS: requests} if requests else {})
        return self._save_tables(f"{fit.path}/predictions/{key}", tables, record)

    def requests(self, prediction: Attempt) -> pa.Table | None:
        """What a search asked of a language model. Other predictions show that in their rows."""
        is_kept = _REQUESTS in prediction.files
        return self.files.read_table(f"{prediction.path}/{_REQUESTS}") if is_kept else None

    def score(self, prediction: Attempt, version: int, *metrics: str) -> Attempt | None:
        """One that has these metrics."""
        return self._first_readable(f"{prediction.path}/scores/v{version}", metrics)

    def save_score(
        self, prediction: Attempt, version: int, tallies: pa.Table, metrics: Mapping[str, Any]
    ) -> Attempt:
        """A reader only holds the score in memory, since its store may be read-only."""
        folder = f"{prediction.path}/scores/v{version}"
        if self.is_writable:
            return self._save_tables(folder, {_TABLE: tallies}, metrics)
        return Attempt(folder, dict(metrics), (), prediction.published, True, unsaved=tallies)

    def own_score(self, prediction: Attempt, key: str) -> Attempt | None:
        """By a user's own metric. Its record has the `mean`, and its table each `value`."""
        return self._first_readable(f"{prediction.path}/scores/{key}")

    def save_own_score(self, prediction: Attempt, key: str, values: Sequence[float]) -> Attempt:
        tables = {_TABLE: pa.table({"value": values})}
        return self._save_tables(f"{prediction.path}/scores/{key}", tables, {"mean": fmean(values)})

    def table(self, attempt: Attempt) -> pa.Table:
        """The row for each example of a prediction or a score."""
        if (table := attempt.unsaved) is None:
            table = self.files.read_table(f"{attempt.path}/{_TABLE}")
        for name, other in attempt.joined.items():
            table = table.append_column(name, self.table(other)["value"])
        return table

    def local_copy(self, attempt: Attempt, scratch: Path) -> Path | None:
        """A folder on this machine with an attempt's files, or None if one is damaged or gone."""
        folder = (self.files.folder or scratch) / attempt.path
        try:
            for name in () if self.files.folder else attempt.files:
                self.files.download(f"{attempt.path}/{name}", folder / name)
            damaged = [
                name
                for name in attempt.files
                if not integrity.is_intact(folder / name, attempt.checksums.get(name))
            ]
        except FileNotFoundError:  # Another run has replaced its checkpoint with a later one.
            return None
        self._discard(attempt, damaged)
        return None if damaged else folder

    # A system's replies, which every level, job and rerun shares.

    def answer_log(self, name: str) -> AnswerLog:
        return AnswerLog(self.files, name, is_read_only=not self.is_writable)

    def facts(self, name: str) -> Facts:
        """Those of an answer log, without reading its replies."""
        return AnswerLog(self.files, name, is_read_only=True, facts_only=True).facts

    # A corpus's embeddings under one model, which every level, seed and job shares.

    def embedded_parts(self, key: str) -> set[str]:
        return set(self.files.sizes(f"embeddings/{key}"))

    def embeddings(self, key: str, part: str) -> pa.Table | None:
        """Of one part of the corpus. None if they are missing or damaged."""
        return self._table_if_intact(f"embeddings/{key}/{part}")

    def save_embeddings(self, key: str, part: str, table: pa.Table) -> None:
        self.files.write_table(f"embeddings/{key}/{part}", table)

    # What was tokenised ahead for one sweep, on other nodes than those that train.

    def save_prepared(self, sweep: str, file: Path) -> None:
        attempts.publish_files(self.files, f"prepared/{sweep}/{file.name}", {file.name: file}, {})

    def prepared(self, sweep: str, name: str) -> Attempt | None:
        return self._first_whole(f"prepared/{sweep}/{name}")

    def remove_prepared(self, sweep: str) -> None:
        self.files.remove_folder(f"prepared/{sweep}")

    # The latest plot and report of each job, with a key of the results that they show.

    def has_reports(self, folder: str, source: str) -> bool:
        match self.files.read_json(f"reports/{folder}/source.json"):
            case {"source": saved, "files": list(names)} if saved == source:
                return all(name in self.files.sizes(f"reports/{folder}") for name in names)
        return False

    def save_reports(self, folder: str, source: str, pages: Mapping[str, bytes]) -> None:
        for name, content in pages.items():
            self.files.write_bytes(f"reports/{folder}/{name}", content)
        saved = {"source": source, "files": list(pages)}
        self.files.write_json(f"reports/{folder}/source.json", saved)

    def locate_report(self, folder: str, name: str) -> str:
        return self.files.locate(f"reports/{folder}/{name}")

    def _marker(self) -> dict[str, int]:
        match self.files.read_json(_MARKER):
            case {"format": int(format), "upgrade": int(upgrade)}:
                return {"format": format, "upgrade": upgrade}
            case {"format": int(format)}:
                return {"format": format}
        return {}

    def _whole(self, folder: str, recording: Collection[str] = ()) -> Iterator[Attempt]:
        for attempt in attempts.published(self.files, folder, recording):
            self._discard(attempt, attempt.cut_short)
            if attempt.whole:
                yield attempt

    def _first_whole(self, folder: str) -> Attempt | None:
        return next(self._whole(folder), None)

    def _first_readable(self, folder: str, recording: Collection[str] = ()) -> Attempt | None:
        """The earliest attempt whose Parquet files can all be read."""
        for attempt in self._whole(folder, recording):
            unchecked = () if attempt.path in self._readable else attempt.files
            if not (damaged := [name for name in unchecked if not self._can_read(attempt, name)]):
                self._readable.add(attempt.path)
                return attempt
            self._discard(attempt, damaged)
        return None

    def _can_read(self, attempt: Attempt, name: str) -> bool:
        return self._table_if_intact(f"{attempt.path}/{name}") is not None

    def _table_if_intact(self, path: str) -> pa.Table | None:
        with suppress(FileNotFoundError, ValueError):
            return self.files.read_table(path)
        return None

    def _discard(self, attempt: Attempt, damaged: Collection[str]) -> None:
        """Without these files the attempt is no longer whole, so its work is done again."""
        if self.is_writable:
            for path in (f"{attempt.path}/{name}" for name in damaged):
                self.files.remove_file(path)
                self._on_repair(f"{self.files.locate(path)} was damaged, so it is made again.")

    def _save_tables(
        self, folder: str, tables: Mapping[str, pa.Table], record: Mapping[str, Any]
    ) -> Attempt:
        with attempts.attempting(self.files, folder) as path:
            for name, table in tables.items():
                self.files.write_table(f"{path}/{name}", table)
            return attempts.publish(self.files, path, record)

    def _unusable(self, verb: str, error: OSError) -> InputError:
        return InputError(
            f"Cannot {verb} the store {self}: {error}. Give --store a folder that you may "
            "write to, or an existing bucket with credentials in the usual AWS variables."
        )


def _reopened(location: str, is_writable: bool) -> Store:
    """Each node opens the store with its own credentials."""
    return Store(location).for_writing() if is_writable else Store(location)


def _failure_path(key: str) -> str:
    return f"failures/{key}.json"


def _contents(folder: Path) -> dict[str, Path]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path for path in paths}
