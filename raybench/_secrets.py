"""Keeping keys and passwords out of messages and stored files."""

import os
import re
from urllib.parse import quote

HIDDEN = "[secret]"
#: What stands before the @ of an address. A password may itself hold a slash or an @.
_CREDENTIALS = re.compile(r"(?<=://)(?:[^\s/@:]*:(?!\d+/)\S*|[^\s/@]+)(?=@)")
_IN_A_QUERY = re.compile(r"(?i)([?&][\w-]*(?:key|secret|token|password|signature)=)[^&\s'\"]+")
_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
#: A value this long is no ordinary word, so it can be hidden wherever it occurs.
_LONG = 16
_LETTERS_AND_DIGITS = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{8,}")


def is_unmistakable(secret: str) -> bool:
    """Whether it is unlike any word of an answer, so that it can be hidden in replies too."""
    return len(secret) >= _LONG or bool(_LETTERS_AND_DIGITS.fullmatch(secret))


def hide(text: str, secret: str) -> str:
    """Also where the text is JSON, which may escape a slash, or an address."""
    for form in secret, secret.replace("/", "\\/"), quote(secret, safe=""):
        text = text.replace(form, HIDDEN)
    return text


def redact(text: str, *known: str | None) -> str:
    """Hides the credentials in addresses, the secrets in the environment, and any `known` ones."""
    variables = (
        value.strip()
        for name, value in os.environ.items()
        if _SECRET_VARIABLE.search(name) and len(value.strip()) >= _LONG
    )
    for secret in filter(None, (*known, *variables)):
        text = hide(text, secret)
    return _IN_A_QUERY.sub(rf"\1{HIDDEN}", _CREDENTIALS.sub(HIDDEN, text))
