# Expected: 6 sentences with one entity each, of a single type.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: bare-bio-tags, task: ner, train: train.conll}
    models: [google/bert_uncased_L-2_H-128_A-2]
