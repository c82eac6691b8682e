# Expected: 6 sentences with one PERSON each (a model's bare labels are accepted).
noise: {levels: [0]}
benchmarks:
  - dataset: {name: io-tags, task: ner, train: train.conll}
    models: [google/bert_uncased_L-2_H-128_A-2]
