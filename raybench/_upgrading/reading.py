"""Reading a store that has not been upgraded, as if it had been. Nothing is written."""

from typing import Any

from raybench._store import AnswerLog, Facts, Pins, Store
from raybench._systems.base import Changeable
from raybench._systems.function.spec import Function
from raybench._tasks import Task
from raybench._upgrading.answers import fill, old_log_name, older_sources
from raybench._upgrading.pins import with_trained_head


class OlderPins(Pins):
    def get(self, key: str, fingerprint: str | None = None) -> Any:
        return with_trained_head(super().get(key, fingerprint))


def whole_answer_log(store: Store, name: str) -> AnswerLog:
    log = store.answer_log(name)
    if not store.last_upgrade():
        fill(log, older_sources(store).get(name, {}))
    return log


def log_facts(store: Store, system: Changeable, task: Task | None) -> Facts:
    """Without reading any reply. A function's may be in its older log."""
    names = [system.log(task)]
    if task and isinstance(system, Function) and not store.last_upgrade():
        names.append(old_log_name(system, task))
    logs = (AnswerLog(store.files, name, is_read_only=True, facts_only=True) for name in names)
    return next((log.facts for log in logs if log.facts), {})
