# raybench run jobs/search.yaml
#
# BM25, a dense model and a reranker, with and without the spell-checker: see docs/guides/search.md.
# The help centre is model-written and model-labelled.
name: search
noise: {kind: typing, levels: [0, 2, 5, 10]}
defenses: [none, spellcheck]
benchmarks:
  - dataset:
      name: help-centre
      task: retrieval
      corpus: data/help-articles.jsonl
      test: data/help-questions.csv
    models:
      - bm25
      - {name: MiniLM-L6, path: sentence-transformers/all-MiniLM-L6-v2}
      - name: bm25-reranked
        path: bm25
        rerank: {path: cross-encoder/ms-marco-MiniLM-L6-v2, depth: 20}
