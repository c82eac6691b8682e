"""The one step that brings an older store up to date, when it is first written to.

It only adds to the store, so the release that wrote it can still read it. It must stay safe to
repeat, and to run twice at once.
"""

from raybench._plan.saved_plans import saved_plans
from raybench._store import Store
from raybench._upgrading.answers import fill, older_sources
from raybench._upgrading.predictions import carry_over
from raybench._upgrading.reading import corrected_pin


def upgrade(store: Store) -> None:
    for key in (name.removesuffix(".json") for name in store.files.sizes("pins")):
        if (corrected := corrected_pin(pin := store.pin(key))) != pin:
            store.save_pin(key, corrected)
    for name, sources in older_sources(store).items():
        fill(store.answer_log(name), sources)
    for plan in filter(None, (saved.plan for saved in saved_plans(store))):
        carry_over(store, plan)
