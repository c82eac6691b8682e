# Expected: the hint names column 2, the first that holds tags (ORG and PER).
noise: {levels: [0]}
benchmarks:
  - dataset: {name: conll-wrong-hint, task: ner, train: train.conll}
    models: [google/bert_uncased_L-2_H-128_A-2]
