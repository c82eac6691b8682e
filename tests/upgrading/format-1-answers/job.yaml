# The job that wrote `store` at commit 31d6028. `rules.respond` answered, as the proxy for the address.
# The model `failing` got `200 {"error": ...}` for one text.
name: answers
noise: {kind: typing, levels: [0, 10]}
benchmarks:
  - dataset: {name: orders, task: classification, test: test.csv}
    models:
      - {name: plain, python: "rules.py:named"}
      - {name: renamed, python: "rules.py:named", version: 2, labels: {pay: where, where: pay}}
      - {name: merged, python: "rules.py:named", version: 3, labels: {fee: pay, pay: pay}}
      - {name: summed, python: "rules.py:scored", labels: {fee: pay, pay: pay}}
      - {name: service, url: "http://127.0.0.1:9/a?v=2", request: {text: "{text}"}, reply: intent, headers: {X-Team: shop}, labels: {fee: pay}}
      - {name: failing, url: "http://127.0.0.1:9/b", request: {text: "{text}", b: 1}, reply: intent, labels: {fee: pay}}
      - {name: served, url: "http://127.0.0.1:9/v1", model: smol, labels: {fee: pay, pay: pay}}
      - {name: limited, url: "http://127.0.0.1:9/v1", model: big, max_new_tokens: 32, labels: {fee: pay, pay: pay}}
