# The other kinds of system, with the settings that each takes. `other-keys.json` has the keys that
# version 0.6.0 made of them. Never write it again.
name: other-kinds
noise: {kind: people, levels: [5]}
protocols: [clean]
benchmarks:
  - dataset: {name: intents, task: classification, train: intents-train.csv, test: intents-test.csv}
    models:
      - {name: function, python: "rules.py:predict", version: v2, timeout: 5, labels: {pay: ask_pay}}
      - name: service
        url: http://127.0.0.1:9/chat
        request: {text: "{text}"}
        reply: intent
        headers: {X-Team: jobs}
        version: v2
        labels: {pay: ask_pay}
        concurrency: 2
        requests_per_minute: 60
        timeout: 5
      - name: served
        url: http://127.0.0.1:9/v1
        model: smol
        version: v2
        prompt: "Which intent? {text}"
        system: Be brief.
        shots: 2
        max_new_tokens: 9
        chat: false
        options: {seed: 1}
        api_key_env: MY_KEY
        concurrency: 2
      - name: prompted
        path: acme/decoder
        prompt: "Which intent? {text}"
        system: Be brief.
        shots: 2
        answer: text
        max_new_tokens: 9
  - dataset: {name: help, task: retrieval, corpus: help-articles.jsonl, test: help-questions.csv}
    models:
      - {name: keywords, path: bm25}
      - {name: embedder, path: encoder, query_prefix: "q: ", document_prefix: "d: "}
