"""A store's identity, by which it knows its own runs on a server that other stores share.

A store takes a new id in each place, and keeps its earlier ones if it was moved there. So a copy
that was taken for a move, because its original is out of sight, still parts from that original.
"""

import uuid
from contextlib import suppress

from raybench._errors import InputError
from raybench._keys import make_key
from raybench._store import Files, Store

_FOLDER = "ids"


def store_ids(store: Store) -> list[str]:
    """The id that its runs get, and then any that they had before."""
    files, here = store.for_writing().files, str(store)
    if here not in _places(files).values():
        try:
            files.write_json(f"{_FOLDER}/{(new := uuid.uuid4().hex)}.json", {"place": here})
        except OSError:  # It is read-only, or full.
            return [make_key("store", here).partition("-")[2], *_places(files)]
        if any(_holds_the_original(place, old, new) for old, place in _places(files).items()):
            for old in (old for old, place in _places(files).items() if place != here):
                files.remove_file(f"{_FOLDER}/{old}.json")
    places = _places(files)
    return sorted(places, key=lambda store_id: (places[store_id] != here, store_id))


def known_ids(store: Store) -> set[str]:
    """Those that it has taken so far. This writes nothing."""
    return set(_places(store.files))


def _places(files: Files) -> dict[str, str]:
    """Where the store lay when it took each id."""
    names = (name for name in files.sizes(_FOLDER) if name.endswith(".json"))
    saved = {name.removesuffix(".json"): files.read_json(f"{_FOLDER}/{name}") for name in names}
    return {store_id: content["place"] for store_id, content in saved.items() if content}


def _holds_the_original(place: str, old: str, new: str) -> bool:
    """If the new id shows there too, it is only another path to the same store."""
    with suppress(InputError, OSError):
        there = _places(Files(place))
        return old in there and new not in there
    return False
