# Expected: two predictions: the run's own note says that empty texts are kept.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: gpt2-empty-text, task: classification, train: train.csv, test: test.csv}
    models: [distilbert/distilgpt2]
    training: {epochs: 1}
