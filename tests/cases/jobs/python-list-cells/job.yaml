# Expected: 6 sentences; this is what pandas' to_csv writes.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: python-list-cells, task: ner, train: train.csv}
    models: [google/bert_uncased_L-2_H-128_A-2]
