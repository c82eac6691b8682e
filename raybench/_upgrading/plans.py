"""Saved plans, whichever version wrote them."""

from typing import Any

from raybench._plan import Plan, from_json


def read_plan(saved: dict[str, Any]) -> Plan:
    """The first plans name no kind of system or defence, and call a defence `spelling`."""
    fits = {key: {"kind": "head", **fit} for key, fit in saved["fits"].items()}
    shards = {}
    for key, shard in saved["shards"].items():
        defense = shard.get("defense") or shard.get("spelling")
        shards[key] = {**shard, "defense": defense and {"kind": "spellcheck", **defense}}
    return from_json({**saved, "fits": fits, "shards": shards})


def edition_in(saved: dict[str, Any], answers_key: str) -> int | None:
    """A plan without `editions` met each of its systems as the first edition."""
    return saved["editions"].get(answers_key) if "editions" in saved else 1
