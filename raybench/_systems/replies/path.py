"""`reply`: a JMESPath that picks the answer out of some JSON."""

from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from raybench._errors import InputError


def check_path(path: str) -> str:
    try:
        jmespath.compile(path)
    except JMESPathError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path!r} is no JMESPath, such as result.intent ({cause}).") from None
    return path


def picked(path: str, value: Any) -> Any:
    """None where it matches nothing."""
    try:
        return jmespath.search(path, value)
    except JMESPathError:
        return None
