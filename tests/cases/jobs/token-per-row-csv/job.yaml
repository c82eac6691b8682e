# Expected: 6 sentences of 2 tokens.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: token-per-row-csv, task: ner, train: train.csv, columns: {tokens: word, tags: tag}}
    models: [google/bert_uncased_L-2_H-128_A-2]
