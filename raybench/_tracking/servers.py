"""Where a store has been mirrored. People may have registered its weights in any such place."""

from contextlib import suppress
from urllib.parse import urlsplit

from raybench._errors import InputError
from raybench._keys import make_key
from raybench._store import Store
from raybench._store.mlflow_access import users_uri
from raybench._tracking.database import Database

_FOLDER = "servers"


def note_server(store: Store) -> None:
    if (address := _address(store)) and not store.files.read_json(_path(address)):
        # The store may be read-only, or full.
        with suppress(OSError):
            store.for_writing().files.write_json(_path(address), {"address": address})


def require_only_server(store: Store) -> None:
    """Another server is not asked, since the credentials in the environment are not for it."""
    for name in store.files.sizes(_FOLDER):
        noted = store.files.read_json(path := f"{_FOLDER}/{name}")
        if noted and noted["address"] != _address(store):
            raise InputError(
                f"This store's models may be registered at {noted['address']}, so no weights were "
                f"removed. Set MLFLOW_TRACKING_URI to it. If none there is in use, delete "
                f"{store.files.locate(path)}."
            )


def _address(store: Store) -> str | None:
    """Of the user's own MLflow, without any password or options."""
    if not (uri := users_uri()) or uri == Database.of(store).uri:
        return None
    credentials, at, _ = urlsplit(uri).netloc.rpartition("@")
    return uri.replace(credentials + at, "", 1).partition("?")[0].rstrip("/")


def _path(address: str) -> str:
    return f"{_FOLDER}/{make_key('mlflow', address)}.json"
