"""A user's saved model answers as it does for them, and so does the code of its export."""

import json
from dataclasses import replace

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import raybench
from raybench import InputError
from raybench._store import Purpose, Store
from raybench._study.reading import read_results
from raybench._systems.encoder.heads import HEADS
from raybench._systems.worker import Worker
from raybench._tasks import TASKS
from tests.studies import run_here
from tests.tiny_models import bert_tokenizer, save_tiny_decoder, save_tiny_model

pytestmark = pytest.mark.long

TEXTS = [f"{thing} is {word}" for thing in ("kettle", "lamp") for word in ("lovely", "bad", "odd")]
GOLD = [1, 0, 0, 1, 0, 1]
Classifier = transformers.AutoModelForSequenceClassification


def job_for(model, rows, task="classification", training=None, **entry):
    (data := model.parent / "test.jsonl").write_text("\n".join(map(json.dumps, rows)))
    entry = entry if "prompt" in entry else entry | {"finetune": False}
    dataset = {"name": "data", "task": task, "test": str(data)}
    benchmark = {"dataset": dataset, "models": [{"name": "own", "path": str(model), **entry}]}
    keys = {"noise": {"levels": [0]}, "training": training or {}, "benchmarks": [benchmark]}
    return raybench.Job(name="shipped", **keys)


def labelled(labels=GOLD, texts=TEXTS):
    return [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]


def planned(job, tmp_path):
    plan = read_results(job, tmp_path / "store", Purpose.PLAN).plan
    [fit], [prediction] = plan.fits.values(), plan.predictions.values()
    return fit, prediction


def worker_in(tmp_path):
    (scratch := tmp_path / "scratch").mkdir(exist_ok=True)
    return Worker(Store(tmp_path / "store"), scratch, gpu=False)


def exported(job, tmp_path, task="classification"):
    """The `predict` of the model card."""
    system, folder = planned(job, tmp_path)[0].system, tmp_path / "export"
    usage = system.export(TASKS[task], worker_in(tmp_path), None, folder)
    exec(usage.code, scope := {"FOLDER": str(folder)})
    return scope["predict"]


def assert_all_right(job, tmp_path, texts=TEXTS, gold=GOLD):
    [result] = run_here(job, tmp_path / "store").all
    assert result.value == 1
    assert list(map(exported(job, tmp_path), texts)) == list(map(str, gold))


def trained(model, gold=GOLD):
    batch, gold = bert_tokenizer()(TEXTS, padding=True, return_tensors="pt"), torch.tensor(gold)
    optimiser = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 5e-3)
    for _ in range(200):
        logits = model.eval()(**batch).logits
        logits = torch.nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
        if (loss := torch.nn.functional.cross_entropy(logits, gold)) < 0.1:
            return model
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    raise AssertionError("the model did not learn")


def with_lora(model, task_type="SEQ_CLS", target_modules=("query", "value")):
    torch.manual_seed(0)
    options = {"target_modules": list(target_modules), "init_lora_weights": False}
    return peft.get_peft_model(model, peft.LoraConfig(task_type=task_type, **options))


@pytest.fixture
def base(tmp_path):
    return save_tiny_model(tmp_path / "base", initializer_range=0.2)


def test_an_adapters_folder_is_tested_on_its_base(base, tmp_path):
    gold = [0, 1, 2, 2, 1, 0]
    model = trained(with_lora(Classifier.from_pretrained(base, num_labels=3)), gold)
    model.save_pretrained(folder := tmp_path / "model")
    assert_all_right(job := job_for(folder, labelled(gold)), tmp_path, gold=gold)

    key = planned(job, tmp_path)[0].key
    save_tiny_model(base)
    assert planned(job, tmp_path)[0].key != key
    base.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="its adapter needs the base"):
        planned(job, tmp_path)


def test_a_pipeline_with_an_adapter_keeps_the_names_of_its_outputs(base):
    model = trained(with_lora(Classifier.from_pretrained(base, id2label={0: "yes", 1: "no"})))
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=bert_tokenizer())
    found = raybench.audit(pipeline, labelled([("yes", "no")[at] for at in GOLD]), levels=[0])
    assert {row["value"] for row in found.rows} == {1}


@pytest.mark.filterwarnings("ignore:Found missing adapter keys")
def test_an_adapter_beside_the_weights_is_applied_whole_or_refused(base, tmp_path):
    trained(Classifier.from_pretrained(base), [1 - label for label in GOLD]).save_pretrained(base)
    trained(with_lora(Classifier.from_pretrained(base))).save_pretrained(base)
    assert_all_right(job := job_for(base, labelled()), tmp_path)

    weights = load_file(path := base / "adapter_model.safetensors")
    save_file({name: weights[name].clone() for name in weights if ".1." not in name}, path)
    with pytest.raises(InputError, match="cannot be merged"):
        planned(job, tmp_path)[0].system.model.fetch(worker_in(tmp_path))
    path.unlink()
    with pytest.raises(InputError, match="without adapter_model"):
        planned(job, tmp_path)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("layers", [["q_proj", "v_proj"], ["embed_tokens", "lm_head"]])
def test_an_adapter_is_applied_under_a_prompt(tmp_path, layers):
    base = save_tiny_decoder(tmp_path / "base", chat=True, tie_word_embeddings=True)
    network = transformers.AutoModelForCausalLM.from_pretrained(base)
    network.resize_token_embeddings(network.config.vocab_size + 3, mean_resizing=False)
    model = with_lora(network, "CAUSAL_LM", layers).eval()
    model.save_pretrained(folder := tmp_path / "model", save_embedding_layers=True)
    job = job_for(folder, labelled(), prompt="Is this good? {text}")
    merged = planned(job, tmp_path)[0].system.model.fetch(worker_in(tmp_path))
    ids = torch.arange(5, 15)[None]
    logits = transformers.AutoModelForCausalLM.from_pretrained(merged)(ids).logits
    torch.testing.assert_close(logits, model(ids).logits, atol=1e-3, rtol=1e-3)
    assert transformers.AutoTokenizer.from_pretrained(merged).chat_template
    [result] = run_here(job, tmp_path / "store").all
    assert result.prediction.record["n"] == len(TEXTS)


def test_a_single_output_is_a_sigmoid(base, tmp_path):
    trained(Classifier.from_pretrained(base, num_labels=1)).save_pretrained(base)
    assert_all_right(job_for(base, labelled()), tmp_path)
    Classifier.from_pretrained(base, problem_type="regression").save_pretrained(base)
    with pytest.raises(InputError, match="Its head is for regression"):
        planned(job_for(base, labelled()), tmp_path)


@pytest.mark.parametrize(
    ("output", "seen", "mapping", "labels"),
    [
        ("Abusive", ("abusive", "fine"), {}, ("fine", "abusive")),
        ("toxic", ("0", "1"), {}, ("0", "1")),
        ("0", ("0", "1"), {}, ("0", "1")),
        ("LABEL_0", ("False", "True"), {}, ("False", "True")),
        ("LABEL_0", ("0", "1"), {"LABEL_0": "0"}, ("1", "0")),
        ("toxic", (), {}, ("not toxic", "toxic")),
    ],
)
def test_a_single_output_stands_for_the_label_that_it_names(output, seen, mapping, labels):
    assert HEADS["classification"].match_labels([output], seen, mapping) == labels


def test_a_saved_length_is_where_the_text_is_cut(base, tmp_path):
    trained(model := Classifier.from_pretrained(base)).save_pretrained(base)
    tokenizer = bert_tokenizer()
    tokenizer.model_max_length = 6
    tokenizer.save_pretrained(base)
    texts = [f"{text} {other * 9}" for text in TEXTS for other in TEXTS[:2]]
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)
    gold = [answer["label"][-1] for answer in pipeline(texts, truncation=True)]
    assert gold != [answer["label"][-1] for answer in pipeline(texts)]
    assert_all_right(job_for(base, labelled(gold, texts)), tmp_path, texts, gold)


@pytest.mark.parametrize(
    ("saved", "positions", "asked", "length"),
    [(64, 64, None, 512), (2048, 512, None, 512), (1024, 1024, None, 1024), (6, 512, 9, 9)],
)
def test_only_a_length_that_reads_otherwise_changes_the_key(
    tmp_path, saved, positions, asked, length
):
    tokenizer = bert_tokenizer()
    tokenizer.model_max_length = saved
    options = {"head": "class", "tokenizer": tokenizer, "max_position_embeddings": positions}
    model = save_tiny_model(tmp_path / "model", **options)
    job = job_for(model, labelled(), training=asked and {"max_length": asked})
    assert planned(job, tmp_path)[0].system.settings.max_length == length


@pytest.mark.parametrize("entry", [{}, {"prompt": "Is this good? {text}"}])
def test_a_token_with_no_embedding_is_refused_only_where_a_text_has_it(tmp_path, entry):
    folder = tmp_path / "model"
    save_tiny_decoder(folder) if entry else save_tiny_model(folder, head="class")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["zorblat"])
    tokenizer.save_pretrained(folder)
    assert run_here(job_for(folder, labelled(), **entry), tmp_path / "store").all[0].score
    rows = [*labelled(), {"text": "the zorblat", "label": 1}]
    with pytest.raises(InputError, match=r"more tokens than the model has embeddings.*zorblat"):
        run_here(job_for(folder, rows, **entry), tmp_path / "store")


def always_giving(probabilities, folder, head):
    save_tiny_model(folder, head=head, labels=list(probabilities))
    weights = {name: w.clone() for name, w in load_file(folder / "model.safetensors").items()}
    weights["classifier.weight"].zero_()
    weights["classifier.bias"] = torch.tensor([*probabilities.values()]).log()
    save_file(weights, folder / "model.safetensors")
    return folder


def test_outputs_with_one_label_add_up_and_only_those_get_a_new_key(tmp_path):
    model = always_giving({"good": 0.4, "sad": 0.3, "angry": 0.3}, tmp_path / "model", "class")
    gold = ["bad"] * len(TEXTS)
    job = job_for(model, labelled(gold), labels={"sad": "bad", "angry": "bad"})
    assert_all_right(job, tmp_path, gold=gold)
    answers = HEADS["classification"].answers(np.log([[0.4, 0.3, 0.3]]), ["good", "bad", "bad"])
    assert answers["confidence"] == pytest.approx([0.6])
    prediction = planned(job, tmp_path)[1]
    assert prediction.key != replace(prediction, options={}).key
    assert not planned(job_for(model, labelled(gold), labels={"sad": "bad"}), tmp_path)[1].options


def test_tags_with_one_label_add_up(tmp_path):
    model = always_giving({"O": 0.4, "B-CITY": 0.3, "B-LAND": 0.3}, tmp_path / "model", "token")
    rows = [{"tokens": ["Rome", "Peru"], "tags": ["B-LOC", "B-LOC"]}]
    job = job_for(model, rows, "ner", labels={"B-CITY": "B-LOC", "B-LAND": "B-LOC"})
    assert run_here(job, tmp_path / "store").all[0].value == 1
    assert exported(job, tmp_path, "ner")("Rome Peru") == ["B-LOC", "B-LOC"]
    assert planned(job, tmp_path)[1].options
