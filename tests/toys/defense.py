"""A defence that puts a question mark after every text that starts as a question does."""

from dataclasses import dataclass

from raybench._defenses.base import Defense, Rewriter
from raybench._systems.abilities import Instructions


@dataclass(frozen=True)
class QuestionMarks(Defense):
    kind = "question-marks"

    def load(self, task, inputs, worker):
        return AddsMarks()

    def export(self, task, inputs, worker, folder):
        code = 'def correct(text):\n    return text + "?" if text.startswith("wh") else text\n'
        return Instructions((), code, "correct")


class AddsMarks(Rewriter):
    def __call__(self, texts):
        return [f"{text}?" if text.startswith("wh") else text for text in texts]
