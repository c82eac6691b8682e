"""Three published models at level 0, scored by raybench and by transformers alone, in fp32.

python -m benchmarks.audit --data FOLDER
"""

import collections
import json
import re
import string
import tempfile
from itertools import chain
from pathlib import Path

import torch
import transformers
from sklearn.metrics import f1_score

import raybench
from benchmarks.options import data_parser
from raybench._systems.pretrained import files

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ENTITIES = "dslim/bert-base-NER"
ANSWERS = "distilbert/distilbert-base-cased-distilled-squad"


def sentiment(folder: str, path: Path) -> float:
    rows = [line.split("\t") for line in path.read_text().splitlines()[1:]]
    found = transformers.pipeline("text-classification", folder)([text for text, _ in rows])
    gold = [label == "1" for _, label in rows]
    return f1_score(gold, [answer["label"] == "POSITIVE" for answer in found], average="macro")


def entities(folder: str, path: Path) -> float:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForTokenClassification.from_pretrained(folder)
    right = total = 0
    for block in path.read_text().split("\n\n"):
        lines = [line.split() for line in block.strip().splitlines()]
        if not lines or lines[0][0] == "-DOCSTART-":
            continue
        inputs = tokenizer([x[0] for x in lines], is_split_into_words=True, return_tensors="pt")
        best = model(**inputs).logits[0].argmax(-1).tolist()
        firsts = [inputs.word_ids().index(word) for word in range(len(lines))]
        found = spans([model.config.id2label[best[first]] for first in firsts])
        gold = spans([line[-1] for line in lines])
        right, total = right + len(found & gold), total + len(found) + len(gold)
    return 2 * right / total


def spans(tags: list[str]) -> set[tuple[int, int, str]]:
    found, start, kind = set(), 0, ""
    for index, tag in enumerate([*tags, "O"]):
        if tag[2:] != kind or tag.startswith("B-"):
            if kind:
                found.add((start, index, kind))
            start, kind = index, tag[2:]
    return found


def answers(folder: str, path: Path) -> float:
    """The usual decoding: the best span of at most 30 tokens, with the context in one window."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(folder)
    scores = []
    for line in path.read_text().splitlines():
        row = json.loads(line)
        inputs = tokenizer(row["question"], row["context"], truncation=True, return_tensors="pt")
        output = model(inputs.input_ids)
        inside = torch.tensor([part == 1 for part in inputs.sequence_ids()])
        allowed = (inside[:, None] & inside).triu().tril(29)
        sums = (output.start_logits.T + output.end_logits).where(allowed, -torch.inf)
        first, last = (inputs.token_to_chars(i) for i in divmod(int(sums.argmax()), len(inside)))
        found = words(row["context"][first.start : last.end])
        golds = map(words, row["answers"]["text"])
        scores.append(max(2 * (found & g).total() / ((found + g).total() or 1) for g in golds))
    return sum(scores) / len(scores)


def words(text: str) -> collections.Counter[str]:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return collections.Counter(re.sub(r"\b(a|an|the)\b", " ", bare).split())


def write_answerable(squad: Path, path: Path) -> Path:
    articles = json.loads(squad.read_text())["data"]
    with path.open("w") as out:
        for paragraph in chain.from_iterable(article["paragraphs"] for article in articles):
            for question in (asked for asked in paragraph["qas"] if asked["answers"]):
                given = question["answers"]
                columns = {
                    key: [answer[key] for answer in given] for key in ("text", "answer_start")
                }
                row = {"question": question["question"], "context": paragraph["context"]}
                print(json.dumps(row | {"answers": columns}), file=out)
    return path


@torch.no_grad()
def main() -> None:
    data = data_parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        answerable = write_answerable(data / "squad2/dev-subset.json", Path(folder, "qa.jsonl"))
        cases = {
            "sst2": (SENTIMENT, data / "sst2/dev.tsv", sentiment),
            "conll2003": (ENTITIES, data / "conll2003/eng.testb", entities),
            "squad2": (ANSWERS, answerable, answers),
        }
        benchmarks = [
            {
                "dataset": {"name": name, "test": str(path)},
                "models": {"path": model, "finetune": False},
            }
            for name, (model, path, _) in cases.items()
        ]
        job = raybench.Job(
            benchmarks=benchmarks, noise={"levels": [0]}, training={"precision": "fp32"}
        )
        rows = raybench.run(job, Path(folder, "store"))
        print("| Model | Data | Examples | raybench F1 | Script F1 |\n|---|---|--:|--:|--:|")
        for row in (row for row in rows if row["metric"] == "f1"):
            model, path, script = cases[row["dataset"]]
            weights = str(files.download(model, *files.latest(model)))
            print(
                f"| `{model}` | `{row['dataset']}` | {row['n']:,} | {row['value']:.4f} "
                f"| {script(weights, path):.4f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
