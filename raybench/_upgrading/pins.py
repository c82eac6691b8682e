"""Pins, whichever version wrote them."""

from typing import Any

from raybench._store import Pins


class UpgradingPins(Pins):
    def get(self, key: str, fingerprint: str | None = None) -> Any:
        """The first pins give a multi-label model its outputs' names, but no trained head."""
        facts = super().get(key, fingerprint)
        heads = facts.get("heads", ()) if facts and key.startswith("model") else ()
        if "class" in heads and "multilabel" not in heads and not facts["trained_heads"]:
            is_trained = facts["outputs"] not in ([], ["LABEL_0", "LABEL_1"])
            return facts | {"trained_heads": ["multilabel"] if is_trained else []}
        return facts
