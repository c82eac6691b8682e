# Expected: 2 questions with 3 choices each, and the labels 1 and 0.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: nested-question, task: multiple_choice, test: test.jsonl, columns: {label: answerKey}}
    models:
      - {python: "model.py:choose"}
