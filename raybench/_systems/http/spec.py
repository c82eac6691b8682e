"""The keys of every entry that is reached over HTTP."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat

from raybench._errors import InputError
from raybench._schema import Name
from raybench._secrets import redact
from raybench._systems.base import ModelSpec
from raybench._systems.http.server import Limits


class RemoteSpec(ModelSpec):
    concurrency: Annotated[int, Field(gt=0, le=1024)] = 8
    """The most requests at once."""
    requests_per_minute: PositiveFloat | None = None
    """The most requests that are started in a minute."""
    timeout: PositiveFloat = 120
    """The seconds that a request may take before it is tried again."""
    version: Name | None = None
    """A name for this release of it, which the report shows. A new one is tested afresh."""

    @property
    def limits(self) -> Limits:
        return Limits(self.concurrency, self.requests_per_minute, self.timeout)


def check_address(url: str, example: str, credentials_go_in: str) -> None:
    if redact(url) != url:
        raise InputError(
            f"it would be stored with its credentials. Give those in `{credentials_go_in}`."
        )
    if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
        raise InputError(f"it is not an address such as {example}.")
