"""Jobs with a local language model."""

import json

import pytest
import torch
import transformers

import raybench
from raybench._engine.ahead import share_test_sets
from raybench._engine.connect import connected
from raybench._engine.context import SweepContext
from raybench._engine.placement import Placement
from raybench._report.cautions import cautions
from raybench._report.page import html_report
from raybench._report.tables import score_tables
from raybench._store import Store
from raybench._study.preparing import prepare, to_do
from raybench._study.reading import read_results
from raybench._systems.llm.network import LocalLlm
from tests.studies import DATA, INTENTS, job_keys, run_here
from tests.tiny_models import save_tiny_decoder, save_tiny_model

pytestmark = pytest.mark.long

DEFAULT_PROMPTS = {
    "classification": "Classify the text. Answer with one of: ask location, ask pay, "
    "not interested.\nText: {text}\nAnswer:",
    "qa": "Answer the question with a few words from the text. If the text does not say, answer "
    '"unanswerable".\nText: {context}\nQuestion: {question}\nAnswer:',
    "summarization": "Summarize the text.\nText: {text}\nSummary:",
    "generation": "Question: {text}\nAnswer:",
}
QUESTIONS = [
    {"question": f"what is {a} and {b}", "choices": ["one", "seventeen", "no idea"], "label": a % 3}
    for a in range(8)
    for b in range(8)
]


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    return save_tiny_decoder(tmp_path_factory.mktemp("decoder"))


@pytest.fixture(scope="module")
def quiz(tmp_path_factory):
    (path := tmp_path_factory.mktemp("quiz") / "quiz.jsonl").write_text(
        "\n".join(map(json.dumps, QUESTIONS))
    )
    return {"name": "quiz", "task": "multiple_choice", "test": str(path), "train": str(path)}


@pytest.fixture
def asked(monkeypatch):
    """The queries that reach the model."""
    queries, ask = [], LocalLlm.complete
    monkeypatch.setattr(
        LocalLlm, "complete", lambda self, some: queries.extend(some) or ask(self, some)
    )
    return queries


def job_of(path, dataset=INTENTS, levels=(0,), **model):
    return raybench.Job(**job_keys([{"name": "lm", "path": str(path)} | model], levels, dataset))


def test_choices_are_scored_as_the_harness_defines_it(tmp_path, decoder, quiz):
    network = transformers.AutoModelForCausalLM.from_pretrained(decoder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(decoder)

    def likelihood(question, choice):
        prompt = f"Question: {question}\nAnswer:"
        whole = tokenizer(f"{prompt} {choice}", return_tensors="pt").input_ids
        each = network(whole).logits[0, :-1].log_softmax(-1).gather(1, whole[0, 1:, None])
        return each[len(tokenizer(prompt).input_ids) - 1 :].sum().item()

    scores = torch.tensor([[likelihood(q["question"], c) for c in q["choices"]] for q in QUESTIONS])
    results = run_here(job_of(decoder, quiz), tmp_path)
    table = results.store.table(results.all[0].prediction)
    assert table["prediction"].to_pylist() == scores.argmax(1).tolist()
    assert (
        table["prediction_norm"].to_pylist()
        == (scores / torch.tensor([3, 9, 7])).argmax(1).tolist()
    )
    assert table["confidence"].to_pylist() == pytest.approx(
        scores.softmax(1).max(1).values, abs=1e-3
    )


def test_a_text_that_typos_left_alone_is_never_run_again(tmp_path, decoder, quiz, asked):
    run_here(job_of(decoder, quiz, [0, 2]), tmp_path)
    results = run_here(job_of(decoder, quiz, [0, 2, 3]), tmp_path)
    assert 64 * 3 < len(asked) == len(set(asked)) < 2 * 64 * 3
    assert (
        f"lm answered {len(asked)} distinct requests on quiz" in score_tables(results)[0].notes[0]
    )


def test_only_the_inputs_get_typos_and_the_report_shows_the_prompt(tmp_path, quiz, asked):
    model = save_tiny_decoder(tmp_path / "model", chat=True)
    keys = {
        "prompt": 'Reply as {"a": <b>}.\n{question}\n{choices}',
        "system": "Be brief.",
        "shots": 2,
    }
    results = run_here(job_of(model, quiz, [0, 30], **keys), tmp_path / "store")
    clean, noisy = (result.prediction.record for result in results.all)
    *start, question, a, b, c, end = noisy["prompt"].split("\n")
    assert start == clean["prompt"].split("\n")[:-5]
    assert start[:3] == ["<s>system", "Be brief.</s><s>user", 'Reply as {"a": <b>}.']
    assert noisy["prompt"].count("<s>assistant") == 3
    assert question != QUESTIONS[0]["question"]
    assert [a, b, c, end] == ["A. one", "B. seventeen", "C. no idea</s><s>assistant", ""]
    assert {query.candidate for query in asked} == {"A", "B", "C"}
    assert noisy["token_ratio"] > clean["token_ratio"] == 1
    assert "Reply as {&#34;a&#34;: &lt;b&gt;}" in html_report(results)


@pytest.mark.parametrize("kind", ["decoder", "t5"])
@pytest.mark.parametrize(
    ("task", "file", "model"),
    [
        ("classification", "intents-test.csv", {"finetune": False}),
        ("qa", "questions-test.json", {"max_new_tokens": 3}),
        ("summarization", "adverts-test.jsonl", {"max_new_tokens": 3}),
        ("generation", "intents-test.csv", {"max_new_tokens": 3}),
    ],
)
def test_each_task_has_a_default_prompt(tmp_path, decoder, kind, task, file, model):
    path = decoder if kind == "decoder" else save_tiny_model(tmp_path / "t5", "t5", head="seq2seq")
    columns = {"answer": "label"} if task == "generation" else {}
    dataset = {"name": "data", "task": task, "test": str(DATA / file), "columns": columns}
    results = run_here(job_of(path, dataset, [0, 10], **model), tmp_path / "store")
    for result in results.all:
        [first] = results.store.examples(results.plan.test_shard(result.cell).key)[:1].to_pylist()
        assert result.prediction.record["prompt"] == DEFAULT_PROMPTS[task].format(**first)


def test_unusable_replies_are_counted_beside_the_score(tmp_path, decoder):
    results = run_here(job_of(decoder, answer="text", max_new_tokens=2), tmp_path)
    assert [line[1] for line in score_tables(results)[0].lines()[2:]] == ["100.0%"]
    assert results.rows()[0]["unusable_share"] == 1
    assert any(
        "100% of lm's replies at level 0" in caution and "cut short" in caution
        for caution in cautions(results)
    )


def test_a_long_text_loses_its_end_and_a_long_question_is_refused(tmp_path, quiz, capsys):
    model = save_tiny_decoder(tmp_path / "model", max_position_embeddings=100)
    rows = [{"text": "long " * 300, "label": "no"}, {"text": "short", "label": "yes"}]
    assert raybench.audit(model, rows, levels=[0]).rows[0]["truncated_share"] == 0.5
    assert "up to 50.0% of the texts were too long" in capsys.readouterr().err
    with pytest.raises(raybench.InputError, match="never cuts a question or an instruction"):
        run_here(job_of(model, quiz, shots=9), tmp_path / "store")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prompt": "{txt}"}, "Did you mean 'text'"),
        ({"prompt": "Is it about pay?"}, "lacks {text}"),
        ({"chat": True}, "no chat template"),
        ({"shots": 1, "dataset": INTENTS | {"train": None}}, "takes its `shots` from `train`"),
        ({"shots": 0, "finetune": True}, "only tested"),
        ({"answer": "text", "labels": {"a": "b"}}, "maps no word"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, decoder, change, message):
    with pytest.raises(raybench.InputError, match=message):
        run_here(job_of(decoder, **change), tmp_path)


def test_an_encoder_cannot_be_prompted(tmp_path, tiny_bert, quiz):
    with pytest.raises(raybench.InputError, match="cannot write text"):
        run_here(job_of(tiny_bert, quiz), tmp_path)


def test_free_workers_share_a_test_set(tmp_path, decoder, quiz, asked):
    job, store = job_of(decoder, quiz), Store(tmp_path / "store").for_writing()
    plan, *_ = prepare(job, store)
    [trial] = to_do(read_results(job, str(store)))
    two_cores = Placement(workers=1, threads=1, gpus=0, trials=2)
    with connected():
        context = SweepContext(store, plan.key, {trial.fit.needs: two_cores}, [], is_embedded=True)
    share_test_sets(plan, [trial], context)
    shared = run_here(job, tmp_path / "store").rows()
    assert not asked
    assert shared == run_here(job, tmp_path / "alone").rows()


def test_a_template_that_states_the_date_states_the_same_one_every_day(tmp_path):
    folder = save_tiny_decoder(tmp_path / "model", chat=True)
    template = folder / "chat_template.jinja"
    template.write_text("Today is {{ strftime_now('%d %b %Y') }}. " + template.read_text())
    [result] = run_here(job_of(folder, chat=True), tmp_path / "store").all
    assert result.prediction.record["prompt"].startswith("Today is 01 Jan 2025. ")
