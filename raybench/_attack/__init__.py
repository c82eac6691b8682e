"""The worst-case search: the typos that do an answer most harm, for any kind of system."""

from raybench._attack.searching import EDITS, QUERIES, SEARCH_VERSION, search, with_typos_found
from raybench._attack.space import Space, Text
