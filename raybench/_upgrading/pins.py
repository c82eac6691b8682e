"""The first release's pins give a multi-label model its outputs' names, but no trained head."""

from typing import Any

from raybench._store import Store


def correct_pins(store: Store) -> None:
    for key in (name.removesuffix(".json") for name in store.files.sizes("pins")):
        if key.startswith("model") and (pin := store.pin(key)):
            facts = with_trained_head(pin["facts"])
            if facts != pin["facts"]:
                store.save_pin(key, pin | {"facts": facts})


def with_trained_head(facts: Any) -> Any:
    match facts:
        case {"heads": list(heads), "trained_heads": [], "outputs": outputs}:
            has_names = outputs not in ([], ["LABEL_0", "LABEL_1"])
            if has_names and "class" in heads and "multilabel" not in heads:
                return facts | {"trained_heads": ["multilabel"]}
    return facts
