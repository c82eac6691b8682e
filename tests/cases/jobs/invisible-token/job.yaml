# Expected: F1 1.0: in plain transformers the model never sees the zero-width token.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: invisible-token, task: ner, test: test.jsonl}
    models: [{path: dslim/bert-base-NER, finetune: false}]
