"""Reading a store that has not been upgraded, as if it had been. Nothing is written."""

from functools import cached_property
from typing import Any

from raybench._store import AnswerLog, Facts, Store
from raybench._upgrading.answers import Source, fill, older_sources


class OlderStore(Store):
    def pin(self, key: str) -> Any:
        return corrected_pin(super().pin(key))

    def answer_log(self, name: str) -> AnswerLog:
        fill(log := super().answer_log(name), self._sources.get(name, {}))
        return log

    def facts(self, name: str) -> Facts:
        names = name, *self._sources.get(name, {})
        return next(filter(None, map(super().facts, names)), {})

    @cached_property
    def _sources(self) -> dict[str, dict[str, Source]]:
        return older_sources(Store(self.files.location))


def corrected_pin(pin: Any) -> Any:
    """0.1.0 pinned a multi-label model with its outputs' names, but with no trained head."""
    match pin:
        case {"facts": {"heads": list(heads), "trained_heads": [], "outputs": outputs} as facts}:
            has_names = outputs not in ([], ["LABEL_0", "LABEL_1"])
            if has_names and "class" in heads and "multilabel" not in heads:
                return pin | {"facts": facts | {"trained_heads": ["multilabel"]}}
    return pin
