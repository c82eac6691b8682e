"""What every reader does with a reply, whatever kind of answer it looks for."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from raybench._reading import prose
from raybench._reading.thinking import is_still_thinking, without_thinking

#: Raise this when a change alters what is read from a reply. Replies are then read again.
READER_VERSION = 3
#: What may be wrong with a reply. A server that will not take a whole request has rejected it.
FAULTS = UNREADABLE, REFUSED, CUT_SHORT, REJECTED = "unreadable", "refused", "cut short", "rejected"
_ADVICE = {
    UNREADABLE: "Check `labels`, and that the `prompt` says how to answer.",
    REFUSED: "Try another `prompt` or `system` message.",
    CUT_SHORT: (
        "Raise `max_new_tokens`, to 8000 or more for a reasoning model, or shorten its thinking "
        "with `options`."
    ),
    REJECTED: "The server's reason is in place of the reply.",
}


def advice(fault: str, *, is_prompted: bool) -> str:
    """A function or a service has no prompt to change."""
    if is_prompted or fault == REJECTED:
        return _ADVICE[fault]
    return "Such a reply gives no answer, or none in a form that the task takes."


class Reading(NamedTuple):
    #: None if the reply has none.
    answer: Any
    fault: str | None = None


class Reader(ABC):
    """Looks for the answer in the plainest place first, and takes none that is in doubt."""

    #: The words that announce its answer, as in "the answer is".
    names = "answer"

    def read(self, reply: str, fault: str | None = None) -> Reading:
        """`fault` is what the model or its server said of the reply."""
        if fault in (REFUSED, REJECTED):
            return Reading(None, fault)
        text = without_thinking(reply)
        is_cut = fault == CUT_SHORT or is_still_thinking(reply)
        if not is_cut and (answer := self.whole(text)) is not None:
            return Reading(answer)
        if prose.is_refusal(text):
            return Reading(None, REFUSED)
        if is_cut:
            return self.unfinished(text)
        answer = self._find(prose.before_the_next_example(text))
        return Reading(answer, UNREADABLE if answer is None else None)

    @abstractmethod
    def whole(self, text: str) -> Any:
        """The answer, if the text is nothing else. Each of these methods gives None for none."""

    @abstractmethod
    def opening(self, text: str) -> Any:
        """The answer that a text begins with, such as what follows "the answer is"."""

    @abstractmethod
    def anywhere(self, text: str) -> Any:
        """The answer of a reply that neither marks nor announces one."""

    def unfinished(self, text: str) -> Reading:
        """A reply that was cut off counts only if its first sentence is the answer and no more."""
        first = prose.sentences(text)[0]
        answer = self.whole(prose.without_announcement(first)) if first != text else None
        return Reading(answer, CUT_SHORT if answer is None else None)

    def _find(self, text: str) -> Any:
        if (marked := prose.marked(text)) is not None:
            return self._stated(marked)
        announced = (self._stated(rest) for rest in prose.announced(text, self.names))
        return first_of(*announced, self.anywhere(text))

    def _stated(self, text: str) -> Any:
        return first_of(self.whole(text), self.opening(text))


def first_of(*answers: Any) -> Any:
    return next((answer for answer in answers if answer is not None), None)


def only(answers: set[Any]) -> Any:
    return next(iter(answers)) if len(answers) == 1 else None
