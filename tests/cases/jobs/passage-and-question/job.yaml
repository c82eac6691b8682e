# Expected: 2 questions, each shown with its passage, without which it cannot be answered.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: passage-and-question, task: multiple_choice, test: test.jsonl,
              columns: {question: [passage, question]}}
    models:
      - {python: "model.py:choose"}
