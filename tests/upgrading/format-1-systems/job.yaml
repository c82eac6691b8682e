# The job that wrote `store` at commit 0bf5f0e, with the files in jobs/data beside it.
# The tests' stand-in answered for the server, as the proxy for its address.
name: systems
noise: {kind: typing, levels: [0, 10]}
protocols: [clean]
training: {epochs: 2, learning_rate: 1e-2, precision: fp32}
benchmarks:
  - dataset: {name: intents, task: classification, train: intents-train.csv, test: intents-test.csv}
    models:
      - encoder
      - {name: rules, python: "rules.py:predict"}
      - {name: served, url: "http://127.0.0.1:9/v1", model: smol}
  - dataset: {name: help, task: retrieval, corpus: help-articles.jsonl, test: help-questions.csv, limit: {test: 20}}
    models: [bm25, encoder]
