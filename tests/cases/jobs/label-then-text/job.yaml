# Expected: 10 rows, 2 labels (fastText, TREC).
noise: {levels: [0]}
benchmarks:
  - dataset: {name: label-then-text, task: classification, train: train.txt, columns: {text: 1, label: 0}}
    models: [google/bert_uncased_L-2_H-128_A-2]
