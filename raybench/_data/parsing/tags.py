"""Entity tags in any common scheme, converted to IOB2."""

import re
from collections.abc import Iterable

from raybench._wording import brief

TAG = re.compile(r"O|[BIESLUM][-_](\S.*)", re.IGNORECASE)
#: The type of every entity in a file whose tags are only B, I and O.
ONLY_TYPE = "ENTITY"

_TYPE_FIRST = re.compile(r"(\S+)[-_]([BIES])")
_TYPE_ALONE = re.compile(r"[^\W\d_]\S*(?<![-_])")


class Tags:
    """Converts one file's tags. They must all have one form, or a mistyped tag would be a type."""

    def __init__(self) -> None:
        #: The first tag of each form.
        self._forms: dict[str, str] = {}
        self._outside = False

    def __call__(self, tags: Iterable[str]) -> list[str]:
        result, inside = [], None
        for index, tag in enumerate(tags, 1):
            if tag in ("O", "o"):
                result.append("O")
                inside, self._outside = None, True
                continue
            prefix, entity = self._parts(tag, index)
            continues = prefix in "IMEL" and entity.casefold() == inside
            result.append(f"{'I' if continues else 'B'}-{entity}")
            inside = entity.casefold() if prefix in "BIM" else None
        return result

    @property
    def doubt(self) -> str | None:
        """What is wrong with the column as a whole, once all of it is read."""
        if "type alone" in self._forms and not self._outside:
            return (
                f"the tags are words such as {brief(self._forms['type alone'])}, and none is O, "
                "so they are not entities. Check which column 'tags' is read from."
            )
        return None

    def _parts(self, tag: str, index: int) -> tuple[str, str]:
        """The tag's prefix and its entity type."""
        if match := TAG.fullmatch(tag):
            form, parts = "prefix first", (tag[0].upper(), match[1])
        elif match := _TYPE_FIRST.fullmatch(tag):
            form, parts = "type first", (match[2], match[1])
        elif len(tag) == 1 and tag in "BIESLUM":
            form, parts = "prefix alone", (tag, ONLY_TYPE)
        elif _TYPE_ALONE.fullmatch(tag):
            form, parts = "type alone", ("I", tag)
        elif tag.lstrip("-").isdigit():
            raise ValueError(
                f"holds the number {tag}, and nothing says which tag that is. Write tags as names "
                "(O, B-PER, I-PER), or use a copy of the data whose column is a ClassLabel."
            )
        else:
            raise ValueError(
                f"holds {brief(tag)} for token {index}. Write each tag as O, B-TYPE or I-TYPE."
            )
        self._forms.setdefault(form, tag)
        if len(self._forms) > 1:
            raise ValueError(
                f"holds {brief(tag)} for token {index}, but an earlier tag is "
                f"{brief(next(iter(self._forms.values())))}. Write each tag as O, B-TYPE or I-TYPE."
            )
        return parts
