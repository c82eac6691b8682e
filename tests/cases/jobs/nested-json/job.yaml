# Expected: 10 rows, 2 labels.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: nested-json, task: classification, train: train.json, columns: {label: intent}}
    models: [google/bert_uncased_L-2_H-128_A-2]
