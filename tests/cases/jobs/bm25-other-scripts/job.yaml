# Expected: nDCG@10 of 1.0, as each query shares words with one document only, or a message that bm25 cannot split these scripts.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: bm25-other-scripts, task: retrieval, corpus: corpus.jsonl, test: test.jsonl}
    models:
      - bm25
