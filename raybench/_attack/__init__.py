"""The worst-case search: the typos that do an answer most harm, for any kind of system.

`space` has the typos that an example may get, `strategy` chooses which to try next, and `searching`
asks the system about many examples at once.
"""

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
