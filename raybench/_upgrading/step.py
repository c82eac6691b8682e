"""The one step that brings an older store up to date, when it is first written to."""

from raybench._activity import stage
from raybench._store import Store
from raybench._upgrading.answers import fill_answer_logs
from raybench._upgrading.pins import correct_pins

#: Raise this when the step has more to do. It must stay safe to repeat, and to run twice at once.
UPGRADE = 1


def upgrade(store: Store) -> None:
    """It only adds to the store, so the release that wrote it can still read it."""
    if store.last_upgrade() < UPGRADE:
        stage("Upgrading the store")
        correct_pins(store)
        fill_answer_logs(store)
        store.note_upgrade(UPGRADE)
