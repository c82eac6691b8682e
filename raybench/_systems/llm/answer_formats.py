"""For each kind of answer: a language model's default prompt, and any fixed answers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any, ClassVar

import numpy as np

from raybench._reading.texts import NO_ANSWER
from raybench._tasks import Example
from raybench._tasks.json_matching import plain
from raybench._tasks.roles import OR, Kind


class AnswerFormat(ABC):
    """`words` maps each word that the model answers with to the data's label."""

    max_new_tokens: ClassVar[int]
    has_fixed_answers: ClassVar[bool] = False
    #: The input that may be shortened where a prompt is too long. A question never is.
    cuttable: ClassVar[str | None] = None

    def __init__(self, template: str | None, words: Mapping[str, str], by_likelihood: bool) -> None:
        self._template, self._words, self._by_likelihood = template, words, by_likelihood

    def template(self, example: Example) -> str:
        return self._template or self.default_template(example)

    def slots(self, example: Example) -> dict[str, str]:
        """What each `{name}` in a template stands for."""
        return {name: value for name, value in example.items() if isinstance(value, str)}

    @abstractmethod
    def default_template(self, example: Example) -> str: ...

    @abstractmethod
    def gold(self, example: Example) -> str:
        """A training example's answer, as the model should give it."""

    def candidates(self, example: Example) -> list[str]:
        raise NotImplementedError

    def choose(self, log_likelihoods: np.ndarray, example: Example) -> dict[str, Any]:
        """A row of the answers, from the likelihood of each candidate."""
        raise NotImplementedError


class LabelFormat(AnswerFormat):
    max_new_tokens, has_fixed_answers, cuttable = 32, True, "text"

    def default_template(self, example: Example) -> str:
        pair = "\nSecond text: {text_pair}" if "text_pair" in example else ""
        return f"Classify the text. Answer with one of: {{labels}}.\nText: {{text}}{pair}\nAnswer:"

    def slots(self, example: Example) -> dict[str, str]:
        return super().slots(example) | {"labels": ", ".join(self._words)}

    def gold(self, example: Example) -> str:
        return next(word for word, label in self._words.items() if label == example["label"])

    def candidates(self, example: Example) -> list[str]:
        return list(self._words)

    def choose(self, log_likelihoods: np.ndarray, example: Example) -> dict[str, Any]:
        each = np.exp(log_likelihoods - log_likelihoods.max())
        merged = dict.fromkeys(self._words.values(), 0.0)
        for label, probability in zip(self._words.values(), each / each.sum(), strict=True):
            merged[label] += float(probability)
        best = max(merged, key=merged.__getitem__)
        return {"prediction": best, "confidence": merged[best]}


class ChoiceFormat(AnswerFormat):
    """A prompt that lists the choices is answered by letter, and any other by a choice's text."""

    max_new_tokens, has_fixed_answers = 32, True

    def default_template(self, example: Example) -> str:
        if self._by_likelihood:
            return "Question: {question}\nAnswer:"
        return (
            "Answer with the letter of the right choice.\nQuestion: {question}\n{choices}\nAnswer:"
        )

    def slots(self, example: Example) -> dict[str, str]:
        lines = map("{}. {}".format, ascii_uppercase, example["choices"])
        return super().slots(example) | {"choices": "\n".join(lines)}

    def gold(self, example: Example) -> str:
        return self.candidates(example)[int(example["label"])]

    def candidates(self, example: Example) -> list[str]:
        choices = example["choices"]
        return list(ascii_uppercase[: len(choices)] if self._is_by_letter(example) else choices)

    def choose(self, log_likelihoods: np.ndarray, example: Example) -> dict[str, Any]:
        # As lm-evaluation-harness does, so that a long choice is not at a disadvantage.
        for_each_character = log_likelihoods / [len(choice) for choice in self.candidates(example)]
        return {
            "prediction": int(log_likelihoods.argmax()),
            "prediction_norm": int(for_each_character.argmax()),
            "confidence": _greatest_probability(log_likelihoods),
        }

    def _is_by_letter(self, example: Example) -> bool:
        return "{choices}" in self.template(example)


class SpanFormat(AnswerFormat):
    max_new_tokens, cuttable = 48, "context"

    def default_template(self, example: Example) -> str:
        task = "Answer the question with a few words from the text."
        if example["may_abstain"]:
            task += f' If the text does not say, answer "{NO_ANSWER}".'
        return task + "\nText: {context}\nQuestion: {question}\nAnswer:"

    def gold(self, example: Example) -> str:
        return str(next(iter(example["answers"]["text"]), NO_ANSWER))


class SummaryFormat(AnswerFormat):
    max_new_tokens, cuttable = 128, "text"

    def default_template(self, example: Example) -> str:
        return "Summarize the text.\nText: {text}\nSummary:"

    def gold(self, example: Example) -> str:
        return str(example["summary"][0])


class SolutionFormat(AnswerFormat):
    max_new_tokens = 256

    def default_template(self, example: Example) -> str:
        return "Question: {text}\nAnswer:"

    def gold(self, example: Example) -> str:
        return str(example["answer"]).split(OR)[0]


class StructureFormat(SolutionFormat):
    def default_template(self, example: Example) -> str:
        return "{text}"

    def gold(self, example: Example) -> str:
        return json.dumps(plain(json.loads(example["answer"])), ensure_ascii=False)


def _greatest_probability(log_likelihoods: np.ndarray) -> float:
    return float(1 / np.exp(log_likelihoods - log_likelihoods.max()).sum())


ANSWER_FORMATS: dict[Kind, type[AnswerFormat]] = {
    "label": LabelFormat,
    "choice": ChoiceFormat,
    "answers": SpanFormat,
    "references": SummaryFormat,
    "solution": SolutionFormat,
    "structure": StructureFormat,
}
