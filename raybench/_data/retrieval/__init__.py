"""A search system's files: the corpus, the queries and the judgements."""
