# Expected: 10 rows, 2 labels (doccano's export).
noise: {levels: [0]}
benchmarks:
  - dataset: {name: one-item-label-list, task: classification, train: train.jsonl}
    models: [google/bert_uncased_L-2_H-128_A-2]
