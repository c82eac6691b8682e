"""A plan as the store keeps it. Inline fields lie flat there, as they do in a key."""

from dataclasses import asdict, fields, replace
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from raybench._plan.plan import Fit, Plan, Prediction
from raybench._systems.base import Changeable
from raybench._systems.kinds import SYSTEMS
from raybench._tasks import TASKS

#: The first release had one kind of system, and did not name it.
_FIRST_KIND = "head"


def to_json(plan: Plan) -> dict[str, Any]:
    return asdict(replace(plan, fits={})) | {
        "fits": {key: _flat(fit) for key, fit in plan.fits.items()},
        "predictions": {key: _flat_prediction(one) for key, one in plan.predictions.items()},
        # So that a job's editions can be found without building its plan.
        "editions": {
            fit.system.answers_key(TASKS[fit.task]): fit.system.edition or 1
            for fit in plan.fits.values()
            if isinstance(fit.system, Changeable)
        },
    }


def from_json(saved: dict[str, Any]) -> Plan:
    adapters = {name: TypeAdapter(kind) for name, kind in SYSTEMS.items()}
    fits = {
        key: fit | {"system": adapters[fit.get("kind", _FIRST_KIND)].validate_python(fit)}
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
    return TypeAdapter(Plan).validate_python(saved | {"fits": fits, "predictions": predictions})


def _flat(fit: Fit) -> Any:
    names = [one.name for one in fields(fit.system) if one.metadata.get("saved", True)]
    system = {"kind": fit.system.kind} | {name: getattr(fit.system, name) for name in names}
    own = {one.name: getattr(fit, one.name) for one in fields(fit) if one.name != "system"}
    return to_jsonable_python(system | own)


def _flat_prediction(prediction: Prediction) -> dict[str, Any]:
    search = {"search": asdict(prediction.search)} if prediction.search else {}
    return {"shard": prediction.shard, **prediction.options, **search}
