"""The worst-case search: the typos that do an answer most harm, for any kind of system."""

from raybench._attack.searching import (
    BROKE,
    EDITS,
    QUERIES,
    SEARCH_VERSION,
    AnswerAgain,
    search,
    with_typos_found,
)
from raybench._attack.space import Space, Text
