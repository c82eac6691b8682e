"""The only way into `_upgrading`, which is imported only for what an earlier release wrote."""

from dataclasses import replace

from raybench._activity import stage
from raybench._analysis.results import Results
from raybench._plan import Plan
from raybench._store import Store

#: Raise this when `_upgrading.step` has more to do.
UPGRADE = 1


def upgrade_if_older(store: Store) -> None:
    if _is_older(store):
        from raybench._upgrading.step import upgrade

        stage("Upgrading the store")
        store.create()
        upgrade(store)
        store.note_upgrade(UPGRADE)


def create(store: Store) -> None:
    """Make the store if it is new. It then needs no upgrade."""
    store.create()
    if not store.last_upgrade():
        store.note_upgrade(UPGRADE)


def as_upgraded(store: Store) -> Store:
    """One that is being written to has had its upgrade."""
    if store.is_writable or not _is_older(store):
        return store
    from raybench._upgrading.reading import OlderStore

    return OlderStore(store.files.location)


def with_outdated_marked(results: Results, today: Plan) -> Results:
    """`results` are of a saved plan, whose keys this release may have moved."""
    is_misread = any(dataset.misread for dataset in today.datasets.values())
    if results.plan.cells == today.cells and not is_misread:
        return results
    from raybench._upgrading.outdated import outdated_cells

    return replace(results, outdated=outdated_cells(results, today))


def _is_older(store: Store) -> bool:
    """Its plans show a store whose marker is lost."""
    is_there = store.exists() or bool(store.files.sizes("plans"))
    return is_there and store.last_upgrade() < UPGRADE
