"""The batcher, and that every kind of model recovers through it."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import raybench
from raybench._batching import Batcher, BatchFailed
from tests.collections import HELP, save_embedder
from tests.studies import INTENTS, job_keys, run_here
from tests.tiny_models import save_tiny_decoder, save_tiny_model

pytestmark = pytest.mark.long


@given(
    st.lists(st.text("ab", max_size=12)), st.integers(1, 40), st.sampled_from([None, 3, math.inf])
)
def test_each_distinct_text_runs_once_longest_first_and_within_the_limits(texts, tokens, padding):
    batches = list(
        Batcher(tokens, 5, padding).map(lambda some: [t.upper() for t in some], texts, len)
    )
    ran = [text for batch in batches for text in batch]
    assert sorted(ran) == sorted(set(texts))
    assert list(map(len, ran)) == sorted(map(len, ran), reverse=True)
    for batch in batches:
        real, padded = sum(map(len, batch)), len(batch) * max(map(len, batch))
        assert batch == {text: text.upper() for text in batch}
        assert len(batch) <= 5
        assert len(batch) == 1 or (real if padding is None else padded) <= tokens
        assert padding is None or padded - real <= padding


def test_a_failing_input_is_singled_out():
    def run(numbers):
        if 11 in numbers:
            raise BatchFailed(f"it failed on {numbers}")
        return numbers

    done = []
    with pytest.raises(BatchFailed, match=r"on \[11\]"):
        done.extend(item for batch in Batcher().map(run, range(16), lambda _: 1) for item in batch)
    assert done == list(range(11))


def test_another_error_is_not_tried_again():
    calls = []

    def run(numbers):
        calls.append(numbers)
        raise RuntimeError("shapes do not match")

    with pytest.raises(RuntimeError, match="shapes"):
        list(Batcher().map(run, range(4), lambda _: 1))
    assert calls == [[0, 1, 2, 3]]


def classifier(folder):
    labels = ["ask_location", "ask_pay", "not_interested"]
    return {"path": str(save_tiny_model(folder, head="class", labels=labels)), "finetune": False}


def reranker(folder):
    scorer = save_tiny_model(folder, head="value", labels=["score"], initializer_range=0.5)
    return {"path": "bm25", "rerank": str(scorer)}


MODELS = {
    "classifier": (classifier, INTENTS),
    "likelihood": (
        lambda at: {"path": str(save_tiny_decoder(at)), "answer": "likelihood"},
        INTENTS,
    ),
    "t5": (
        lambda at: {"path": str(save_tiny_model(at, "t5", head="seq2seq")), "shots": 0},
        INTENTS,
    ),
    "text": (
        lambda at: {"path": str(save_tiny_decoder(at)), "answer": "text", "max_new_tokens": 3},
        INTENTS,
    ),
    "embedder": (lambda at: {"path": str(save_embedder(at))}, HELP),
    "reranker": (reranker, HELP),
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_that_runs_out_of_memory_gives_the_same_answers(tmp_path, monkeypatch, kind):
    model, dataset = MODELS[kind]
    keys = job_keys([model(tmp_path / "model")], [0], dataset, training={"precision": "fp32"})
    look_up, sizes = torch.nn.functional.embedding, []

    def answers(store, room):
        def within_room(tokens, *rest, **options):
            # T5 looks its relative positions up too, in a table with a row for each bucket.
            sizes.append(tokens.numel() if len(rest[0]) > 32 else 0)
            if sizes[-1] > room:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return look_up(tokens, *rest, **options)

        monkeypatch.setattr(torch.nn.functional, "embedding", within_room)
        results = run_here(raybench.Job(**keys), tmp_path / store)
        table = results.store.table(results.all[0].prediction)
        return table.select({"prediction", "reply"} & {*table.column_names})

    roomy = answers("roomy", math.inf)
    assert answers("cramped", max(sizes) * 2 // 3) == roomy
