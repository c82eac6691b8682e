"""A user's own function as a defence. It is called, logged and checked as a model's is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from raybench._answers.answerer import Answerer
from raybench._defenses.base import Defense, Rewriter
from raybench._errors import AnswerError
from raybench._systems.abilities import Instructions
from raybench._systems.function.spec import Function
from raybench._systems.worker import Ranks, Worker
from raybench._tasks import Task


@dataclass(frozen=True)
class OwnDefense(Defense):
    kind = "function"

    function: Function

    @property
    def changeable(self) -> Function:
        return self.function

    def as_edition(self, number: int) -> Self:
        return replace(self, function=self.function.as_edition(number))

    def load(self, task: Task, inputs: Sequence[str], worker: Worker) -> Rewriter:
        return _Calls(self.function, worker)

    def export(
        self, task: Task, inputs: Sequence[str], worker: Worker, folder: Path
    ) -> Instructions:
        note = (
            f"The defence is your own function, {self.function.about.source}, and is not in this "
            "folder. Pass every input through it before the system reads it."
        )
        return Instructions((), "", notes=(note,))


class _Calls(Rewriter):
    def __init__(self, function: Function, worker: Worker) -> None:
        self._source, self._loaded = function.about.source, function.load(None, worker)
        self._answerer = Answerer(
            self._loaded, None, worker.store, function.log(None), Ranks(), may_cost=True
        )

    def __call__(self, texts: list[str]) -> list[str]:
        try:
            return [row["prediction"] for row in self._answerer.rows([{"text": t} for t in texts])]
        except AnswerError as error:
            raise AnswerError(f"the defence {self._source} failed: {error}") from None

    def close(self) -> None:
        self._loaded.close()
