"""The start and the end of an answer, read in sliding windows over the context."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from raybench._systems.encoder.heads.base import INTEGERS, Codec, Encoded, Head, Outputs
from raybench._systems.encoder.heads.tokens import around, select, tokenize, windows
from raybench._tasks import Example, each_row
from raybench._training.features import Feature

#: In characters, because the usual limit of 30 tokens would shrink as noise splits the words.
LONGEST_ANSWER = 200
#: The offset of a token that is not part of the context.
OUTSIDE = -1


class SpanHead(Head):
    name = "span"
    truncates = False
    feature_types: ClassVar = {
        "target": INTEGERS,
        "starts": INTEGERS,
        "ends": INTEGERS,
        "no_answer": pa.int32(),
    }

    def encode(self, examples: list[Example], codec: Codec) -> Iterator[Encoded]:
        questions = [example["question"].strip() for example in examples]
        contexts = [example["context"] for example in examples]
        for example, encoding in zip(examples, tokenize(codec, questions, contexts), strict=True):
            yield _encode(encoding, example.get("answers"), codec)

    def decode(self, inputs: pa.Table, outputs: Outputs, codec: Codec) -> dict[str, Any]:
        answers, margins = [], []
        for example, readings in zip(each_row(inputs), outputs, strict=True):
            best, start, end = max(_best_span(feature, logits) for feature, logits in readings)
            # Most windows lack the answer and rightly abstain, so use the lowest no-answer score.
            nothing = min(logits[feature["no_answer"]].sum() for feature, logits in readings)
            abstains = example["may_abstain"] and nothing > best
            answers.append("" if abstains else example["context"][start:end].strip())
            margins.append(float(nothing - best))
        return {"prediction": answers, "no_answer_margin": margins}


def _encode(encoding: Any, answers: dict[str, Any] | None, codec: Codec) -> Encoded:
    """Windows over the context, each behind the question, which may fill half of a window."""
    sequence, offsets = encoding.sequence_ids, encoding.offsets
    special, question, context = (
        [at for at, part in enumerate(sequence) if part == wanted] for wanted in (None, 0, 1)
    )
    room = codec.max_length - len(special)
    kept = question[: room // 2]
    answer = []
    if answers and answers["text"]:
        start = answers["answer_start"][0]
        end = start + len(answers["text"][0])
        answer = [at for at in context if offsets[at][0] < end and offsets[at][1] > start]

    spans = [span if sequence[at] == 1 else (OUTSIDE, OUTSIDE) for at, span in enumerate(offsets)]
    fields = {
        "input_ids": encoding.ids,
        "token_type_ids": encoding.type_ids,
        "starts": [start for start, _ in spans],
        "ends": [end for _, end in spans],
    }
    features = []
    for window in windows(len(context), room - len(kept)):
        positions = around(context, window, special + kept)
        feature: Feature = select(fields, positions)
        # The class token is the first in BERT and the last in XLNet.
        ids, cls = feature["input_ids"], codec.tokenizer.cls_token_id
        feature["no_answer"] = len(ids) - 1 if ids[-1] == cls else 0
        if answer and answer[0] in positions and answer[-1] in positions:
            feature["target"] = [positions.index(answer[0]), positions.index(answer[-1])]
        else:
            feature["target"] = [feature["no_answer"]] * 2
        features.append(feature)
    return Encoded(features, tokens=len(encoding), truncated=len(kept) < len(question))


def _best_span(feature: Feature, logits: np.ndarray) -> tuple[float, int, int]:
    """The score and the character offsets of one window's best answer."""
    starts, ends = np.array(feature["starts"]), np.array(feature["ends"])
    inside = starts != OUTSIDE
    allowed = np.triu(np.outer(inside, inside) & (ends - starts[:, None] <= LONGEST_ANSWER))
    if not allowed.any():
        return -np.inf, 0, 0
    scores = np.where(allowed, logits[:, :1] + logits[:, 1], -np.inf)
    first, last = np.unravel_index(scores.argmax(), scores.shape)
    return float(scores[first, last]), int(starts[first]), int(ends[last])
