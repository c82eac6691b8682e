# Expected: 2 questions with 3 choices each, and the labels 1 and 0, from the choice whose score is 1.
noise: {levels: [0]}
benchmarks:
  - dataset: {name: scored-choices, task: multiple_choice, test: test.json,
              columns: {question: input, choices: target_scores, label: target_scores}}
    models:
      - {python: "model.py:choose"}
