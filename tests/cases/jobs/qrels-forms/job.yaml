# Expected: 2 queries, each with one judgement, from either file.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: three-columns, task: retrieval, corpus: corpus.csv, test: queries.csv, qrels: qrels.tsv}
    models: [bm25]
  - dataset: {name: nested, task: retrieval, corpus: corpus.csv, test: queries.csv, qrels: qrels.json}
    models: [bm25]
