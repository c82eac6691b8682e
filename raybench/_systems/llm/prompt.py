"""The job keys of every prompted model, and the `Prompt` that they resolve to."""

import json
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, Field, JsonValue, NonNegativeInt, PositiveInt

from raybench._errors import InputError, LabelMismatch
from raybench._keys import NOT_HASHED
from raybench._reading.labels import LabelNames
from raybench._schema import locate, one_of
from raybench._store import Purpose
from raybench._systems.base import About, ModelSpec, Request
from raybench._systems.llm.answer_formats import ANSWER_FORMATS, AnswerFormat
from raybench._systems.llm.queries import LIMITS, Conversation
from raybench._systems.replies.path import check_path
from raybench._systems.replies.reader import ReplyReader, merges
from raybench._systems.slots import AS_JSON, SLOT, check_slots
from raybench._tasks import Example, Task, as_lines, as_tools, last_turn, with_plain_names

#: Raise this when a change to this package alters a default prompt.
PROMPT_VERSION = 1

NonEmpty = Annotated[str, Field(min_length=1)]


@dataclass(frozen=True)
class Prompt:
    version: int
    #: None for the task's default.
    template: str | None
    system: str | None
    shots: int
    #: The key of the shard that the shots are drawn from.
    shots_from: str | None
    #: None where the answers are scored by likelihood.
    max_new_tokens: int | None
    #: Each word that the model answers with, and the data's label for it, in the order offered.
    words: tuple[tuple[str, str], ...]
    #: Whether the end of the answer is scored too. Without that, a label that begins another, as
    #: `card` begins `card arrival`, would always be the likelier.
    ends_labels: bool | None = None
    #: The job's `options`. They are kept as JSON because `make_key` drops a mapping's nulls.
    options: str | None = None
    #: As JSON, the tools on offer to an example that has none of its own.
    tools: str | None = None
    #: A JMESPath to the answer in the model's reply.
    reply: str | None = None
    #: Whether a model that thinks may go beyond `max_new_tokens`. Not if the job sets a limit.
    may_think: bool = field(default=False, metadata=NOT_HASHED)
    #: Set if the job's limit equals the default. That job gives no room to think, so it needs
    #: another key than a job with no limit.
    hard_limit: int | None = None

    def log_name(self, key: str) -> str:
        """The name of the answer log, given the key of the model and its settings."""
        return f"{key}-limit{self.hard_limit}" if self.hard_limit else key

    def reader(self, task: Task) -> ReplyReader:
        words, has_letters = dict(self.words), "{choices}" in (self.template or "{choices}")
        classes = list(dict.fromkeys(words.values()))
        return ReplyReader(
            task, classes, words, self.reply, is_prompted=True, has_letters=has_letters
        )

    def format(self, task: Task) -> AnswerFormat:
        by_likelihood = self.max_new_tokens is None
        return ANSWER_FORMATS[task.columns.target.kind](
            self.template, dict(self.words), by_likelihood
        )

    def parameters(self, **more: Any) -> dict[str, Any]:
        answer = "likelihood" if self.max_new_tokens is None else "text"
        own = {"shots": self.shots, "answer": answer, "max_new_tokens": self.max_new_tokens}
        return own | ({"options": self.options} if self.options else {}) | more

    def added_to(self, about: About) -> About:
        """`about` with each class's word, and whether the replies go through a reader."""
        first_words = {label: word for word, label in reversed(self.words)}
        reads_replies = bool(self.max_new_tokens) or merges(dict(self.words))
        return replace(about, class_names=first_words, reads_replies=reads_replies)


def conversation(
    format: AnswerFormat,
    example: Example,
    system: str | None = None,
    shots: tuple[tuple[str, str], ...] = (),
    tools: str | None = None,
) -> Conversation:
    """The template is filled in one pass, so braces in the user's text stay text."""
    slots, prompt, cuttable = format.slots(example), "", None
    history, slots["text"] = last_turn(example) if "text" in example else ([], "")
    slots["history"], template = as_lines(history), format.template(example)
    # The pieces alternate: the template's own text, then a slot's name.
    for index, piece in enumerate(SLOT.split(template)):
        is_slot, start = index % 2, len(prompt)
        prompt += slots[piece] if is_slot else piece
        if is_slot and piece == format.cuttable:
            cuttable = start, len(prompt)
    turns = json.dumps(history) if history and "{history}" not in template else None
    offered = with_plain_names(json.loads(example.get("tools") or tools or "[]"))
    return Conversation(
        system, shots, prompt, cuttable, turns, json.dumps(offered) if offered else None
    )


class PromptedSpec(ModelSpec):
    prompt: NonEmpty | None = None
    """The template, in which `{role}` stands for an input. By default, the task's own."""
    system: NonEmpty | None = None
    """A system message, or the text that comes first outside a chat."""
    shots: NonNegativeInt = 0
    """How many clean examples from `train` come before each test example."""
    max_new_tokens: PositiveInt | None = None
    """The longest reply, with any thinking. By default the task's own, and more for thinking."""
    chat: bool | None = None
    """Whether to ask in a chat. By default, wherever the model or the server has one."""
    answer: Annotated[str, one_of(("likelihood", "text"))] | None = None
    """`likelihood` compares a fixed set of answers, and `text` reads what the model writes."""
    options: Annotated[dict[str, JsonValue], AS_JSON] | None = None
    """More fields for a server's requests, where null removes one, or for a chat template."""
    tools: NonEmpty | None = None
    """For `structured`: a JSON file of the tools on offer, unless each example has its own."""
    reply: Annotated[NonEmpty, AfterValidator(check_path)] | None = None
    """A JMESPath that picks the answer out of the JSON that the model writes."""
    labels: dict[str, str] = Field(default={})
    """The data's label for each word that the model answers with, where they differ."""

    @property
    def reads_training_data(self) -> bool:
        return self.shots > 0

    def resolve_prompt(self, request: Request, *, prefers_likelihood: bool) -> Prompt:
        task, dataset = request.task, request.dataset
        if not (format := ANSWER_FORMATS.get(task.columns.target.kind)):
            raise InputError(
                f"a prompted model cannot do {task.name}. Fine-tune it, or call it from a function "
                "of your own (`python`)."
            )
        if self.answer == "likelihood" and not format.has_fixed_answers:
            raise InputError(f"{task.name} has no fixed set of answers. Use `answer: text`.")
        by_default = (
            prefers_likelihood and format.has_fixed_answers and not (self.answer or self.reply)
        )
        by_likelihood = self.answer == "likelihood" or by_default
        words: dict[str, str] = {}
        if dataset:
            has_labels = dataset.test.labels or task.columns.target.is_categorical
            labels = list(request.every_label() if has_labels else ())
            if has_labels and not (labels := labels or list(dict.fromkeys(self.labels.values()))):
                raise InputError(
                    "the data has no labels to offer it. List them under the model's `labels`, as "
                    "in {refund: refund, other: other}, or give the data set a `train` file."
                )
            words = self._words(labels)
            self._check_template(task, dataset.inputs, has_labels=bool(words))
            if dataset.train and self.shots > dataset.train.rows:
                raise InputError(
                    f"`shots` is {self.shots}, and `train` has {dataset.train.rows} rows."
                )
        may_think = not self.max_new_tokens and not any(map((self.options or {}).get, LIMITS))
        is_the_default = self.max_new_tokens == format.max_new_tokens and not by_likelihood
        return Prompt(
            version=PROMPT_VERSION,
            template=self.prompt,
            system=self.system,
            shots=self.shots,
            shots_from=request.shards.get("train") if self.shots else None,
            max_new_tokens=None if by_likelihood else self.max_new_tokens or format.max_new_tokens,
            words=tuple(words.items()),
            ends_labels=(by_likelihood and _one_begins_another(list(words))) or None,
            options=json.dumps(self.options, sort_keys=True) if self.options else None,
            tools=self._tools(request),
            reply=self.reply,
            may_think=may_think,
            hard_limit=self.max_new_tokens if is_the_default else None,
        )

    def _tools(self, request: Request) -> str | None:
        if not self.tools:
            return None
        try:
            text = (locate(request.folder, self.tools)).read_text(encoding="utf-8-sig")
            return json.dumps(as_tools(json.loads(text)))
        except OSError as error:
            if request.pins.purpose is Purpose.READ:
                return None
            raise InputError(f"`tools`: {self.tools} cannot be read: {error.strerror}.") from None
        except ValueError as error:
            raise InputError(f"`tools`: {self.tools} is not JSON, or it {error}") from None

    def _words(self, labels: list[str]) -> dict[str, str]:
        names = LabelNames(labels)
        words = {word: names(label) for word, label in self.labels.items()}
        if words and not any(label in names for label in words.values()):
            raise InputError(f"`labels` maps no word to one of the data's labels, {labels}.")
        unnamed = [label for label in labels if label not in words.values()]
        if not self.prompt and unnamed and all(label.lstrip("-").isdigit() for label in unnamed):
            raise LabelMismatch(
                f"the labels {unnamed} are numbers, which tell a language model nothing. Give a "
                "word for each, as in `labels: {negative: 0, positive: 1}`, or explain them in a "
                "`prompt`."
            )
        return words | {label.replace("_", " "): label for label in unnamed}

    def _check_template(self, task: Task, inputs: tuple[str, ...], *, has_labels: bool) -> None:
        if self.prompt is None:
            return
        known = [*inputs, *(role.name for role in task.columns.clean_inputs)]
        known += ["labels"] if has_labels else []
        known += ["history"] if "text" in inputs else []
        check_slots("prompt", self.prompt, known, needed=inputs)


def _one_begins_another(words: list[str]) -> bool:
    return any(longer.startswith(word) for word, longer in pairwise(sorted(words)))
