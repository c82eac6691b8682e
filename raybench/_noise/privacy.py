"""Which words of a user's messages may leave them, in a profile or an exported dictionary."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator

#: A word or a pair that fewer messages have may be about one person, and is never kept.
LEAST_TEXTS = 3
#: A word that is written with a capital may be a name, which one person can well repeat.
_LEAST_TEXTS_OF_A_NAME = 20
#: Whatever has a digit, or is an e-mail address, a handle, a link or a path.
_NUMBER_OR_ADDRESS = re.compile(r"(?<!\S)\S*?(?:[\d@]|\w[./\\_]\w|://)\S*")
_END_OF_A_SENTENCE = re.compile(r"\n|(?<=[.!?])\s")
_WORD = re.compile(r"[^\W_]+")


def distinct_messages(texts: Iterable[str]) -> Iterator[str]:
    """The texts without numbers and addresses, and without any sentence that came before.

    A log holds a conversation once for each of its turns, so the first turn comes again and again.
    """
    seen: set[bytes] = set()
    for text in texts:
        new = []
        for sentence in _END_OF_A_SENTENCE.split(_NUMBER_OR_ADDRESS.sub("#", text)):
            words = " ".join(_WORD.findall(sentence.lower()))
            if (digest := hashlib.blake2b(words.encode(), digest_size=8).digest()) not in seen:
                seen.add(digest)
                new.append(sentence)
        yield " | ".join(new)


class PublicWords:
    """The words that are in enough different messages to be about nobody in particular."""

    def __init__(self) -> None:
        self._in_any_case, self._in_lower_case = Counter[str](), Counter[str]()

    def add(self, message: str) -> None:
        """Takes each of `distinct_messages`."""
        words = set(_WORD.findall(message))
        self._in_any_case.update({word.lower() for word in words})
        self._in_lower_case.update(word for word in words if word == word.lower())

    def __contains__(self, phrase: str) -> bool:
        """Whether all the words of a phrase in lower case are public."""
        return all(
            self._in_lower_case[word] >= LEAST_TEXTS
            or self._in_any_case[word] >= _LEAST_TEXTS_OF_A_NAME
            for word in _WORD.findall(phrase)
        )
