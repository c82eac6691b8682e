"""Approved answers: a file with one release's answers, which later releases are held to.

It holds no message. An answer that may quote one is kept only as a digest.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from raybench._analysis.answers import Answer, Answers, digest
from raybench._analysis.curves import Curve, CurveName
from raybench._analysis.results import Results
from raybench._errors import InputError

#: A label that so many different messages got is a class, and no echo of a message.
_SHARED_BY = 3


class Approval(BaseModel):
    """One set-up's answers at one level, for the first seed."""

    name: CurveName
    level: float
    #: The digest of the examples.
    data: str
    answers: list[Answer]
    #: With labels: a 1 for each right answer, and a 0 for each wrong one.
    right: str | None = None

    def as_answers(self) -> Answers:
        right = None if self.right is None else np.array(list(self.right)) == "1"
        return Answers(self.answers, right)


class _File(BaseModel):
    format: Literal[1]
    approved: list[Approval]


def approval(results: Results, curve: Curve, level: float) -> Approval:
    result = curve.points[level][0]
    answers, messages = results.comparisons.answers(result), results.comparisons.messages(result)
    senders = Counter(answer for answer, _ in set(zip(answers.given, messages, strict=True)))

    def without_text(answer: Answer) -> Answer:
        is_a_class = curve.task.has_one_label and senders[answer] >= _SHARED_BY
        return answer if is_a_class or isinstance(answer, float) else digest(answer)

    return Approval(
        name=name_at(curve, level),
        level=level,
        data=data_digest(results, curve, level),
        answers=list(map(without_text, answers.given)),
        right=None if answers.right is None else "".join(map(str, answers.right.astype(int))),
    )


def name_at(curve: Curve, level: float) -> CurveName:
    """Level 0 is the same under every noise."""
    return curve.name if level else replace(curve.name, noise="")


def data_digest(results: Results, curve: Curve, level: float) -> str:
    return str(results.plan.test_shard(curve.points[level][0].cell).source.data)


def read_approved(path: Path) -> list[Approval]:
    try:
        return _File.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf")).approved
    except ValidationError as error:
        raise InputError(
            f"{path} is not a file of approved answers: {error.errors()[0]['msg']}. Restore it, or "
            "delete it and run `raybench check --approve`."
        ) from None


def write_approved(path: Path, approvals: list[Approval]) -> None:
    """With an answer on each line, so that version control shows what a release changed."""
    text = _File(format=1, approved=approvals).model_dump_json(indent=1, exclude_defaults=True)
    path.write_text(f"{text}\n", encoding="utf-8")
