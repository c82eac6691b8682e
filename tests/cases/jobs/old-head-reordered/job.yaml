# Expected: tuned-further near as-shipped (F1 1.0): each output keeps its name. Where names differ, a really new head.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: old-head-reordered, task: ner, train: train.conll, test: test.conll}
    models: [{name: as-shipped, path: dslim/bert-base-NER, finetune: false}, {name: tuned-further, path: dslim/bert-base-NER}]
