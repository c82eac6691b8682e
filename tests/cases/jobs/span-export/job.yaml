# Expected: 6 sentences tagged B-PER O.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: span-export, task: ner, train: train.jsonl, columns: {tags: spans}}
    models: [google/bert_uncased_L-2_H-128_A-2]
