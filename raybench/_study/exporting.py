"""Writing one set-up into a folder: its model, its defence and its model card."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from raybench._analysis.cells import Result
from raybench._analysis.results import Results
from raybench._analysis.selecting import Wanted
from raybench._analysis.setups import choose_setup
from raybench._analysis.usage import as_scored
from raybench._errors import InputError
from raybench._plan import Shard
from raybench._report.card import model_card
from raybench._store import Store
from raybench._systems.abilities import Exportable, Instructions
from raybench._systems.worker import Worker

#: The files are written into a folder with this prefix, which a killed export leaves behind.
_DRAFT = ".raybench-draft-"


def check_empty(folder: Path) -> None:
    has_files = folder.is_dir() and any(not p.name.startswith(_DRAFT) for p in folder.iterdir())
    if has_files or (folder.exists() and not folder.is_dir()):
        raise InputError(f"-o {folder} is not an empty folder, and nothing is ever overwritten.")


@dataclass(frozen=True)
class Exported:
    #: Only those of the exported set-up.
    results: Results
    #: Code that loads it all from the folder. None if the folder holds only a part of it.
    usage: Instructions | None


def export_setup(results: Results, wanted: Wanted, folder: Path) -> Exported:
    """The folder gets its files only once all are written."""
    plan, store, chosen = results.plan, results.store, choose_setup(results, wanted)
    if not (done := next((result for result in chosen if result.score), None)):
        raise InputError(f"{plan.title(chosen[0].cell)} has no results yet. Run the job first.")
    measured, system = replace(results, all=chosen), plan.fits[done.cell.fit].system
    shard = plan.test_shard(done.cell)
    with TemporaryDirectory(prefix="raybench-") as scratch:
        worker, weights = Worker(store, Path(scratch), gpu=False), _weights(results, done, scratch)
        _check_words(store, shard)
        folder.mkdir(parents=True, exist_ok=True)
        for leftover in folder.glob(f"{_DRAFT}*"):
            shutil.rmtree(leftover)
        with TemporaryDirectory(dir=folder, prefix=_DRAFT) as staging:
            draft, usage, defense = Path(staging), None, None
            if isinstance(system, Exportable):
                usage = system.export(done.task, worker, weights, draft)
                usage = as_scored(usage, plan, store, done)
            if shard.defense:
                defense = shard.defense.export(done.task, shard.inputs, worker, draft)
            card = model_card(measured, shard, usage, defense)
            (draft / "README.md").write_text(card, encoding="utf-8")
            # Only its owner can read what safetensors writes, and a service may be another user.
            for path in draft.rglob("*.safetensors"):
                shutil.copymode(draft / "README.md", path)
            for path in draft.iterdir():
                path.rename(folder / path.name)
    if usage and defense:
        usage = replace(usage, code=f"{usage.code}\n\n{defense.code}") if defense.code else None
    return Exported(measured, usage)


def register_setup(
    results: Results, wanted: Wanted, name: str, folder: Path | None
) -> tuple[Results, str]:
    """The set-up's own results, and the URI of its new version. `folder` gets the export too."""
    from raybench._tracking.registry import register

    with TemporaryDirectory(prefix="raybench-") as scratch:
        exported = export_setup(results, wanted, copy := Path(scratch, "export"))
        if not exported.usage:
            raise InputError(
                "Only a transformer or an embedding model can be registered, alone or behind the "
                "spell-checker. raybench cannot copy the rest of this set-up. Leave out --register."
            )
        uri = register(name, exported.results, exported.usage, Path(scratch))
        if folder:
            shutil.copytree(copy, folder, dirs_exist_ok=True)
    return exported.results, uri


def _weights(results: Results, result: Result, scratch: str) -> Path | None:
    """The weights that made the predictions. A later attempt at the fit may have others."""
    if not results.plan.fits[result.cell.fit].train:
        return None
    fit = result.fit
    if fit and fit.whole and (weights := results.store.local_copy(fit, Path(scratch))):
        return weights
    raise InputError(
        f"The weights of {results.plan.title(result.cell)} are missing or damaged in "
        f"{results.store}. To train it again, delete "
        f"{results.store.files.locate(f'fits/{result.cell.fit}')}, and run the job."
    )


def _check_words(store: Store, shard: Shard) -> None:
    if shard.defense and not all(map(store.shard, shard.defense.sources)):
        raise InputError(
            f"{store} has lost the spell-checker's words. Run the job to restore them."
        )
