# Expected: a note or refusal: these look like several labels a row (three labels in all).
noise: {levels: [0]}
benchmarks:
  - dataset: {name: multi-label-cells, task: classification, train: train.tsv, columns: {text: 0, label: 1}}
    models: [google/bert_uncased_L-2_H-128_A-2]
