"""What a system is given by the process that runs it."""

import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from raybench._console import say
from raybench._errors import InputError
from raybench._keys import digest_files
from raybench._store import Store

T = TypeVar("T")


@dataclass(frozen=True)
class LocalFiles:
    """Some of the user's own files, with the digest that they had when the job was planned."""

    digest: str
    folder: str
    names: tuple[str, ...]

    def are_in(self, folder: Path) -> bool:
        with suppress(FileNotFoundError):
            return digest_files(folder / name for name in self.names) == self.digest
        return False

    def changed(self) -> InputError:
        where = Path(self.folder, *self.names) if len(self.names) == 1 else Path(self.folder)
        if not where.exists():
            return InputError(f"there is no {where.name} in {where.parent}.")
        return InputError(
            f"{where} has changed since this run began. Run the job again to test it as it is now."
        )


class Ranks:
    """The workers of one trial. This is a single worker; the engine has a subclass for several."""

    is_leader = True

    def by_leader(self, work: Callable[[], T]) -> T:
        """Only the first worker does the work. All get its answer, and so take the same path."""
        return work()


@dataclass(frozen=True)
class Worker:
    store: Store
    #: A folder on this machine, which its workers share while the sweep lasts. Every machine's
    #: has the same name.
    scratch: Path
    #: None leaves the process's own setting.
    threads: int | None = None
    #: None takes a GPU if there is one.
    gpu: bool | None = None
    #: How many trials of the sweep use the same source, this one included. They share its limits.
    sharers: int = 1
    #: The part of its card's memory that it may use.
    gpu_share: float = 1
    #: Ray counts a GPU that does not exist. The CPU then trains as a GPU would, to try that out.
    logical_gpu: bool = False
    #: Tells the user something, in the log of the run.
    note: Callable[[str], None] = say

    def copy_of(self, local: LocalFiles) -> Path:
        """A copy that is checked against the digest, since the user may replace the originals."""
        if not (copy := self.scratch / local.digest).exists():
            with TemporaryDirectory(dir=self.scratch) as staging:
                # Other nodes cannot see the driver's folders, so it shares them through the store.
                shared = self.store.model(local.digest)
                source = shared and self.store.local_copy(shared, Path(staging))
                (draft := Path(staging, "draft")).mkdir()
                for name in local.names:
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    with suppress(FileNotFoundError):
                        shutil.copyfile(Path(source or local.folder, name), draft / name)
                if not local.are_in(draft):
                    raise local.changed()
                # This fails only if another worker's copy came first.
                with suppress(OSError):
                    draft.rename(copy)
        return copy

    def cached(self, name: str, write: Callable[[Path], object]) -> Path:
        """A file that a node makes only once, and not at all if it was prepared ahead."""
        if not (path := self.scratch / name).exists():
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            if prepared := self.store.prepared(self.scratch.name, name):
                self.store.files.download(f"{prepared.path}/{name}", draft)
            else:
                write(draft)
            draft.replace(path)
        return path
