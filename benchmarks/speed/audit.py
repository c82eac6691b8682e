"""How long an audit takes, start-up included: of a transformer, of traffic and of long texts."""

import json
import random
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import pyarrow as pa

import raybench
from benchmarks.real_pairs import records
from benchmarks.speed.commands import banking, write_bot
from benchmarks.speed.timing import Bench, Figure, downloaded, listed, scores
from raybench._noise import load_noise

LEVELS = (0, 2, 5, 10)


def transformer(bench: Bench) -> Iterator[Figure]:
    # Here, since a process counts the memory of the one that started it as its own.
    import torch

    from benchmarks.audit import SENTIMENT
    from raybench._systems.pretrained.loading import DTYPES, precision_for

    lines = (bench.data / "sst2/dev.tsv").read_text().splitlines()[1:][: bench.size(872)]
    texts, labels = zip(*(line.split("\t") for line in lines), strict=True)
    bench.write("test.jsonl", ({"text": a, "label": b} for a, b in zip(texts, labels, strict=True)))
    # The script gets the texts that the audit writes, and the precision that the audit chooses.
    precision = precision_for("distilbert", "auto", gpu=torch.cuda.is_available())
    given = {
        "texts": [_as_audited(texts, level) for level in LEVELS],
        "labels": list(map(int, labels)),
        "dtype": str(DTYPES[precision]).removeprefix("torch."),
    }
    bench.write("texts.json", [given])
    weights = downloaded(SENTIMENT)

    audit = "audit", SENTIMENT, "test.jsonl", "--format", "json", "--kind", "typing"
    audit += "--levels", ",".join(map(str, LEVELS))
    ours = bench.raybench(*audit)
    theirs = bench.python("-m", "benchmarks.speed.pipeline_script", weights, "texts.json")
    own, expected = listed(scores(ours.printed, "accuracy")), listed(json.loads(theirs.printed))
    work = f"A four-level audit: DistilBERT, {len(texts)} sentences"
    notes = f"In {precision}. Accuracy {own}, against {expected}"
    yield Figure(work, ours.seconds, notes, "A `pipeline` script", theirs.seconds)
    defended = bench.raybench(*audit, "--defense", "spellcheck").seconds
    notes = f"{defended / ours.seconds:.2f} times as long"
    yield Figure("That audit with the spell-checker too", defended, notes)


def traffic(bench: Bench) -> Iterator[Figure]:
    rows = islice(cycle(banking(bench)), count := bench.size(100_000))
    messages = [f"{row['text']} {number}" for number, row in enumerate(rows)]
    typed = raybench.add_noise(messages, 1.5, kind="people")
    (bench.folder / "messages.txt").write_text("\n".join(typed))
    timed = bench.raybench("audit", write_bot(bench), "messages.txt")
    yield Figure(f"An audit of {count:,} unlabelled messages", timed.seconds, timed.memory)


def long_texts(bench: Bench) -> Iterator[Figure]:
    rows, reviews = banking(bench), records(bench.data / "imdb/test.jsonl")
    text = " ".join(review["text"] for review in reviews)[: bench.size(10**6)]
    bench.write("long.jsonl", [{"text": text}, *({"text": row["text"]} for row in rows[:39])])
    timed = bench.raybench("audit", write_bot(bench), "long.jsonl")
    work = f"An audit of 40 messages, one of {len(text):,} characters"
    yield Figure(work, timed.seconds, timed.memory)

    turns, draw = bench.size(500), random.Random(0)
    roles = ["user", "assistant"] * (turns - 1) + ["user"]
    conversations = (
        {"messages": [{"role": role, "content": draw.choice(rows)["text"]} for role in roles]}
        for _ in range(40)
    )
    bench.write("conversations.jsonl", conversations)
    timed = bench.raybench("audit", write_bot(bench), "conversations.jsonl")
    yield Figure(f"An audit of 40 conversations of {turns} turns", timed.seconds, timed.memory)


def _as_audited(texts: tuple[str, ...], level: int) -> list[str]:
    noise, rows = load_noise("typing"), np.arange(len(texts))
    edited = noise.apply(pa.array(texts), level, seed=0, split="test", field="text", rows=rows)
    return edited.texts.to_pylist()
