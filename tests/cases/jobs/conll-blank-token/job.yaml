# Expected: 6 sentences (JSONL accepts a blank token).
noise: {levels: [0]}
benchmarks:
  - dataset: {name: conll-blank-token, task: ner, train: train.conll}
    models: [google/bert_uncased_L-2_H-128_A-2]
