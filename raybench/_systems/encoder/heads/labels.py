"""Matching the outputs of a trained model to the labels of a data set."""

import json
import re
from collections.abc import Mapping, Sequence

import numpy as np

from raybench._errors import InputError, LabelMismatch, suggest
from raybench._reading.labels import LabelNames


class UnmatchedLabels(InputError):
    """A model's labels are not the data's, and there is no `labels` key to suggest."""


def labels_to_match(
    outputs: Sequence[str], seen: Sequence[str], mapping: Mapping[str, str], fallback: str | None
) -> Sequence[str]:
    """The data's labels, less a fallback that the model has no output for. A threshold gives it."""
    if fallback is None or fallback not in seen:
        return seen
    if len(outputs) == 1:
        has_output = len(seen) <= 2
    else:
        is_named = fallback in map(LabelNames(seen), rename(outputs, mapping))
        has_output = is_named or (not mapping and _are_ids(seen, outputs))
    return seen if has_output else [label for label in seen if label != fallback]


def match_classes(
    outputs: Sequence[str], seen: Sequence[str], mapping: Mapping[str, str]
) -> tuple[str, ...]:
    """The data's name for each output: by name in any letter case, or else by id."""
    names = list(map(LabelNames(seen), rename(outputs, mapping)))
    if not (missing := [label for label in seen if label not in names]):
        return tuple(names)
    if not mapping and _are_ids(seen, outputs):
        return _ids(len(outputs))
    spare = [output for output, name in zip(outputs, names, strict=True) if name not in seen]
    guess = dict(zip(spare, missing, strict=False)) if len(spare) >= len(missing) else {}
    raise mismatch(outputs, seen, mapping, missing, guess)


def match_sigmoid(output: str, seen: Sequence[str], mapping: Mapping[str, str]) -> tuple[str, str]:
    """The data's names for no and yes, where a single output gives the probability of yes."""
    if len(seen) > 2:
        raise InputError(
            f"it has a single output, and the data has {len(seen)} labels. "
            "If the output is a score, use it with `task: regression`."
        )
    spelling, [name] = LabelNames(seen), rename([output], mapping)
    if mapping or name not in ("0", "LABEL_0"):
        others = [label for label in seen if label != spelling(name)]
        if len(others) < len(seen) or not seen or (mapping and len(seen) == 1):
            return next(iter(others), f"not {name}"), spelling(name)
    for no, yes in ("0", "1"), ("false", "true"), ("no", "yes"):
        if not mapping and set(seen) <= {spelling(no), spelling(yes)}:
            return spelling(no), spelling(yes)
    raise LabelMismatch(
        f"it has a single output, and nothing says which of {list(seen)} a high value means. "
        f"If it is {seen[-1]!r}, add `labels: {json.dumps({output: seen[-1]})}` to the model."
    )


def by_label(logits: np.ndarray, labels: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """A column of logits for each label. Outputs with the same label add up as probabilities."""
    if logits.shape[1] == 1:
        # A sigmoid is a softmax against zero.
        logits = np.hstack([np.zeros_like(logits), logits])
    if len(distinct := list(dict.fromkeys(labels))) < len(labels):
        groups = (logits[:, np.array(labels) == label] for label in distinct)
        logits = np.stack([np.logaddexp.reduce(group, axis=1) for group in groups], axis=1)
    return logits, distinct


def rename(outputs: Sequence[str], mapping: Mapping[str, str]) -> list[str]:
    """Apply a model's `labels:`, whose keys are the model's own names or ids."""
    renamed = [output.strip() for output in outputs]
    keys: dict[int, str] = {}
    for key, label in mapping.items():
        index = _find(key, outputs)
        if keys.setdefault(index, key) != key:
            raise InputError(
                f"`labels` has {keys[index]!r} and {key!r}, which are both its output "
                f"{outputs[index]!r}. Remove one."
            )
        renamed[index] = label.strip()
    return renamed


def mismatch(
    outputs: Sequence[str],
    seen: Sequence[str],
    mapping: Mapping[str, str],
    missing: Sequence[str],
    guess: Mapping[str, str],
) -> InputError:
    """An error with both sets of labels. A `guess` adds a mapping to correct and paste."""
    message = (
        f"its labels are {list(outputs)} and the data's are {list(seen)}, "
        f"and nothing says which output is {' or '.join(map(repr, missing))}. "
    )
    if not guess:
        return UnmatchedLabels(
            message + "It has too few outputs for them all. "
            "Correct those labels in the data, or remove their rows."
        )
    given = {outputs[_find(key, outputs)]: label for key, label in mapping.items()}
    pairs = json.dumps({**given, **guess}, ensure_ascii=False)
    return LabelMismatch(
        message + f"Add `labels: {pairs}` to the model, after checking each pair: "
        "they are only in listed order here."
    )


def _find(key: str, outputs: Sequence[str]) -> int:
    names = [output.strip().casefold() for output in outputs]
    ids = () if _has_own_numbers(outputs) else _ids(len(outputs))
    for wanted, choices in (key, outputs), (key.strip().casefold(), names), (key, ids):
        if wanted in choices:
            return choices.index(wanted)
    raise InputError(f"`labels` has {key!r}, which the model lacks. {suggest(key, outputs)}")


def _are_ids(seen: Sequence[str], outputs: Sequence[str]) -> bool:
    # Data with only 0 and 1 is binary, so its 1 must not match output 1 of a three-way model.
    fewer_classes = 1 < len(seen) < len(outputs) and set(seen) == set(_ids(len(seen)))
    in_range = set(seen) <= set(_ids(len(outputs)))
    return in_range and not fewer_classes and not _has_own_numbers(outputs)


def _has_own_numbers(outputs: Sequence[str]) -> bool:
    """Whether a number could mean a name, such as "1 star", and not the output with that id."""
    numbers = [re.findall(r"[0-9]+", output) for output in outputs]
    numbered = all(numbers) or any(output.isdigit() for output in outputs)
    return numbered and numbers != [[index] for index in _ids(len(outputs))]


def _ids(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
