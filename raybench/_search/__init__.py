"""The worst-case search: the typos that do an answer most harm, for any kind of system."""

from raybench._search.batching import EDITS, QUERIES, SEARCH_VERSION, search, with_typos_found
from raybench._search.space import Space, Text

__all__ = ["EDITS", "QUERIES", "SEARCH_VERSION", "Space", "Text", "search", "with_typos_found"]
