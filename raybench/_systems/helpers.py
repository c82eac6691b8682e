"""Whether the user's files that a function imported or read are as they were. No code is run."""

from pathlib import Path

from raybench._keys import digest_files
from raybench._store import Facts

INSTALLED = ("site-packages", "dist-packages")


def own_files(facts: Facts) -> Facts:
    """Without installed libraries."""
    return {name: digest for name, digest in facts.items() if not name.startswith(INSTALLED)}


def edited_helpers(facts: Facts, folder: Path, *, or_gone: bool = False) -> list[str]:
    """`facts` are a function's, whose files are named from the job's `folder`."""

    def differs(name: str, digest: str) -> bool:
        try:
            return digest_files([folder / name]) != digest
        except OSError:
            return or_gone

    return [name for name, digest in own_files(facts).items() if digest and differs(name, digest)]
