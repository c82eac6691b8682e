"""Matching the outputs of a trained model to the entity tags of a data set."""

from collections.abc import Mapping, Sequence

from raybench._errors import InputError
from raybench._reading.labels import LabelNames
from raybench._systems.encoder.heads import labels
from raybench._tasks import TAG, type_of, types_of


def match_tags(
    outputs: Sequence[str], seen: Sequence[str], mapping: Mapping[str, str]
) -> tuple[str, ...]:
    """The IOB2 tag for each output, with its type spelt as in the data."""
    spelling = LabelNames(types_of(seen))
    names = tuple(_as_iob2(name, spelling) for name in labels.rename(outputs, mapping))
    _check_renamed_together(outputs, names)
    # A model trained on IOB1 may lack a type's B- tag, and starts those entities with I-.
    if missing := [tag for tag in seen if tag not in names and f"I-{tag[2:]}" not in names]:
        raise labels.mismatch(
            outputs, seen, mapping, missing, _guess(outputs, names, seen, missing)
        )
    if odd := [name for name in names if name != "O" and not type_of(name)]:
        raise labels.UnmatchedLabels(
            f"its labels {odd} are not tags. Give each one a tag such as O or B-PER "
            "under the model's `labels`."
        )
    return names


def _as_iob2(name: str, spelling: LabelNames) -> str:
    if name.upper() == "O":
        return "O"
    if tag := TAG.fullmatch(name):
        prefix = "B-" if tag["first"] else "I-"
        return prefix + spelling(tag["type"])
    # Some models give only the type, and never mark where an entity begins.
    return f"I-{spelling(name)}" if name in spelling else name


def _check_renamed_together(outputs: Sequence[str], names: Sequence[str]) -> None:
    """Renaming B-PER without I-PER would split every name of several words."""
    firsts: dict[str, tuple[str, str]] = {}
    for output, name in zip(outputs, names, strict=True):
        if old_type := type_of(output):
            first, first_name = firsts.setdefault(old_type, (output, name))
            if type_of(first_name) != type_of(name):
                raise InputError(
                    f"`labels` leaves {first!r} as {first_name!r} and {output!r} as {name!r}. "
                    f"Give every tag of {old_type!r} the same type."
                )


def _guess(
    outputs: Sequence[str], names: Sequence[str], seen: Sequence[str], missing: Sequence[str]
) -> dict[str, str]:
    """Pair the model's spare types with the data's, or else its spare outputs with tags."""
    spare = {output: name for output, name in zip(outputs, names, strict=True) if name not in seen}
    spare_types = [name for name in types_of(names) if name not in types_of(seen)]
    if "O" not in missing and len(spare_types) >= len(types_of(missing)):
        new = dict(zip(spare_types, types_of(missing), strict=False))
        return {
            output: name[:2] + new[name[2:]]
            for output, name in spare.items()
            if type_of(name) in new
        }
    # Tag sets are nearly always numbered O first, then B- and I- for each type in turn.
    usual = sorted(missing, key=lambda tag: (tag[2:].casefold(), tag))
    return dict(zip(spare, usual, strict=False)) if len(spare) >= len(missing) else {}
