"""The script that `raybench audit` replaces: a transformers pipeline, in batches of 32.

python -m benchmarks.speed.pipeline_script MODEL TEXTS.json

It is given the noisy texts ready made and the precision, and prints its accuracy at each level.
"""

import json
import sys
from pathlib import Path

import transformers

given = json.loads(Path(sys.argv[2]).read_text())
classify = transformers.pipeline(
    "text-classification", sys.argv[1], batch_size=32, dtype=given["dtype"]
)
accuracies = []
for texts in given["texts"]:
    answers = [classify.model.config.label2id[answer["label"]] for answer in classify(texts)]
    accuracies.append(
        sum(a == b for a, b in zip(answers, given["labels"], strict=True)) / len(texts)
    )
print(json.dumps(accuracies))
