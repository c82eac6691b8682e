"""A plan as the store keeps it. Inline fields lie flat there, as they do in a key."""

import copy
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from raybench import __version__
from raybench._defenses.base import Defense
from raybench._defenses.function import OwnDefense
from raybench._defenses.spec import DEFENSES
from raybench._keys import INLINE
from raybench._plan.plan import Plan
from raybench._systems.base import Changeable, System
from raybench._systems.kinds import system_class
from raybench._tasks import TASKS


def to_json(plan: Plan) -> dict[str, Any]:
    return {**_saved(plan), "version": __version__, "editions": editions_in(plan)}


def editions_in(plan: Plan) -> dict[str, int]:
    """By the key of their answers. They are saved, so that no plan need be built to find one."""
    models = ((fit.system, TASKS[fit.task]) for fit in plan.fits.values())
    defenses = ((shard.defense.changeable, None) for shard in plan.shards.values() if shard.defense)
    editions: dict[str, int] = {}
    for system, task in (*models, *defenses):
        if isinstance(system, Changeable):
            key = system.answers_key(task)
            editions[key] = max(system.edition or 1, editions.get(key, 1))
    return editions


def from_json(saved: dict[str, Any]) -> Plan:
    """The first plans name no kind of system or defence, and call a defence `spelling`."""
    saved = copy.deepcopy(saved)
    for fit in saved["fits"].values():
        fit["system"] = _adapter(system_class(fit.get("kind", "head"))).validate_python(fit)
    for prediction in saved["predictions"].values():
        prediction["options"] = {
            k: v for k, v in prediction.items() if v and k not in ("shard", "search", "scoring")
        }
    for shard in saved["shards"].values():
        if defense := shard.get("defense") or shard.get("spelling"):
            kind = DEFENSES.get(defense.get("kind", "spellcheck"), OwnDefense)
            defense = _adapter(kind).validate_python(defense)
        shard["defense"] = defense
    plan: Plan = _adapter(Plan).validate_python(saved)
    return plan


def _saved(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _saved(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_saved, value))
    if not is_dataclass(value):
        return value
    saved = {"kind": value.kind} if isinstance(value, System | Defense) else {}
    for field in (field for field in fields(value) if field.metadata.get("saved", True)):
        item = field.metadata.get("saved as", _saved)(getattr(value, field.name))
        saved |= item if field.metadata == INLINE else {field.name: item}
    return saved


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
