"""Systems that search a corpus: BM25, embeddings, and a reranker over either."""
