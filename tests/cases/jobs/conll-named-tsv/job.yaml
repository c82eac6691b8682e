# Expected: 6 sentences, or a message that says to rename the file.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: conll-named-tsv, task: ner, train: train.tsv}
    models: [google/bert_uncased_L-2_H-128_A-2]
