# Expected: 2 sentences, with the entities city (Oslo) and day (next Monday).
noise: {levels: [0]}
benchmarks:
  - dataset: {name: text-in-pieces, task: ner, test: test.json}
    models:
      - {python: "model.py:tag"}
