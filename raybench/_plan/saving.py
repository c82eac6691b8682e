"""A plan as the store keeps it. Inline fields lie flat there, as they do in a key."""

from dataclasses import asdict, fields, replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from raybench._defenses.base import Defense
from raybench._defenses.function import REWRITING
from raybench._defenses.spec import DEFENSES
from raybench._plan.plan import Fit, Plan, Prediction, Shard
from raybench._systems.base import Changeable
from raybench._systems.kinds import SYSTEMS
from raybench._tasks import TASKS

#: The first release had one kind of system, and did not name it.
_FIRST_KIND = "head"


def to_json(plan: Plan) -> dict[str, Any]:
    models = ((fit.system, TASKS[fit.task]) for fit in plan.fits.values())
    defenses = ((one.defense.changeable, REWRITING) for one in plan.shards.values() if one.defense)
    return asdict(replace(plan, fits={}, shards={})) | {
        "shards": {key: _with_its_kind(shard) for key, shard in plan.shards.items()},
        "fits": {key: _flat(fit) for key, fit in plan.fits.items()},
        "predictions": {key: _flat_prediction(one) for key, one in plan.predictions.items()},
        # So that a job's editions can be found without building its plan.
        "editions": {
            system.answers_key(task): system.edition or 1
            for system, task in (*models, *defenses)
            if isinstance(system, Changeable)
        },
    }


def from_json(saved: dict[str, Any]) -> Plan:
    fits = {
        key: fit | {"system": _adapter(SYSTEMS[fit.get("kind", _FIRST_KIND)]).validate_python(fit)}
        for key, fit in saved["fits"].items()
    }
    predictions = {
        key: {
            "shard": one["shard"],
            "options": {k: v for k, v in one.items() if v and k not in ("shard", "search")},
            "search": one.get("search"),
        }
        for key, one in saved["predictions"].items()
    }
    shards = {key: one | {"defense": _defense(one)} for key, one in saved["shards"].items()}
    parts = {"fits": fits, "predictions": predictions, "shards": shards}
    return TypeAdapter(Plan).validate_python(saved | parts)


def _with_its_kind(shard: Shard) -> dict[str, Any]:
    saved = asdict(shard)
    return saved | {"defense": shard.defense and saved["defense"] | {"kind": shard.defense.kind}}


def _defense(shard: dict[str, Any]) -> Defense | None:
    """Earlier releases had only the spell-checker, as `spelling`."""
    if not (saved := shard.get("defense") or shard.get("spelling")):
        return None
    defense: Defense = _adapter(DEFENSES[saved.get("kind", "spellcheck")]).validate_python(saved)
    return defense


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _flat(fit: Fit) -> Any:
    names = [one.name for one in fields(fit.system) if one.metadata.get("saved", True)]
    system = {"kind": fit.system.kind} | {name: getattr(fit.system, name) for name in names}
    own = {one.name: getattr(fit, one.name) for one in fields(fit) if one.name != "system"}
    return to_jsonable_python(system | own)


def _flat_prediction(prediction: Prediction) -> dict[str, Any]:
    search = {"search": asdict(prediction.search)} if prediction.search else {}
    return {"shard": prediction.shard, **prediction.options, **search}
