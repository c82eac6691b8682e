"""Each family of local model gives what plain transformers gives, one prompt at a time."""

import json

import pytest
import torch
import transformers

import raybench
from raybench._systems.llm import network as local
from raybench._systems.pretrained.loading import precision_for
from tests.studies import job_keys, run_here
from tests.tiny_models import CHAT_TEMPLATE, HEADS, WIDTH, save_tiny_decoder, save_tiny_model

pytestmark = pytest.mark.long

CHOICES = ["one", "seventeen", "no idea"]
#: Of many lengths, so that some pass Phi-3's short positions.
QUESTIONS = [f"what is {'very ' * (3 * n)}near {n}" for n in range(8)]
HEAD = {"head_dim": WIDTH // HEADS}
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('No system') }}{% endif %}"
FACTORS = WIDTH // HEADS // 2
LONG_ROPE = {"short_factor": [1.0] * FACTORS, "long_factor": [8.0] * FACTORS}
FAMILIES = {
    "llama": {},
    "gemma2": HEAD,
    "gemma3_text": HEAD,
    "gpt_oss": HEAD | {"num_local_experts": 2, "num_experts_per_tok": 1},
    "llama4_text": HEAD | {"num_local_experts": 2, "intermediate_size_mlp": 32},
    "phi3": {
        "pad_token_id": 1,
        "original_max_position_embeddings": 80,
        "rope_parameters": {"rope_type": "longrope", "rope_theta": 1e4, **LONG_ROPE},
    },
    "qwen3_5_text": HEAD
    | {"layer_types": ["linear_attention", "full_attention"], "num_hidden_layers": 2}
    | {f"linear_{name}_head_dim": 8 for name in ("key", "value")}
    | {f"linear_num_{name}_heads": 2 for name in ("key", "value")},
}
SIGHT = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
#: These are published with a vision model, under another class's name.
VISION = {
    "gemma3_text": SIGHT | {"image_size": 28, "patch_size": 14},
    "llama4_text": SIGHT
    | {"vision_output_dim": 16, "projector_input_dim": 16, "projector_output_dim": 16},
    "qwen3_5_text": {"depth": 1, "hidden_size": 16, "num_heads": 2, "intermediate_size": 16},
}


def save(folder, family):
    save_tiny_decoder(folder, family, chat=True, **FAMILIES[family])
    if family in VISION:
        text = transformers.AutoConfig.from_pretrained(folder).to_dict()
        config = transformers.AutoConfig.for_model(
            family.removesuffix("_text"),
            text_config=text,
            vision_config=VISION[family],
            initializer_range=0.3,
        )
        torch.manual_seed(0)
        transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    if family == "gemma2":
        (folder / "chat_template.jinja").write_text(NO_SYSTEM + CHAT_TEMPLATE)
    if family == "llama":
        transformers.GenerationConfig(
            cache_implementation="static", eos_token_id=2
        ).save_pretrained(folder)
    return folder


def predictions(folder, task, rows, **keys):
    (folder.parent / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    dataset = {"name": "rows", "task": task, "test": str(folder.parent / "rows.jsonl")}
    job = raybench.Job(**job_keys([{"path": str(folder), **keys}], [0], dataset))
    results = run_here(job, folder.parent / "store")
    return results.store.table(results.all[0].prediction)


def replies(folder, **keys):
    rows = [{"text": question, "answer": "4"} for question in QUESTIONS]
    return predictions(folder, "generation", rows, prompt="{text}", **keys)


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_its_likelihoods_and_replies_are_transformers_own(tmp_path, family):
    folder = save(tmp_path / "model", family)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def tokens(question, answer=""):
        turns = [("system", "Be brief."), ("user", question)]
        turns = [("user", f"Be brief.\n\n{question}")] if family == "gemma2" else turns
        messages = [{"role": role, "content": text} for role, text in turns]
        text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        return tokenizer(text + answer, add_special_tokens=False, return_tensors="pt").input_ids

    def likelihood(question, choice):
        whole = tokens(question, choice)
        each = network(whole[:, :-1]).logits[0].log_softmax(-1).gather(1, whole[0, 1:, None])
        return each[tokens(question).shape[1] - 1 :].sum().item()

    def reply(question):
        settings = {"max_new_tokens": 6, "do_sample": False, "eos_token_id": 2}
        prompt = tokens(question)
        written = network.generate(prompt, attention_mask=torch.ones_like(prompt), **settings)
        written = written[0, prompt.shape[1] :]
        return tokenizer.decode(written, skip_special_tokens=True)

    scores = torch.tensor(
        [[likelihood(question, choice) for choice in CHOICES] for question in QUESTIONS]
    )
    rows = [{"question": question, "choices": CHOICES, "label": 0} for question in QUESTIONS]
    table = predictions(folder, "multiple_choice", rows, prompt="{question}", system="Be brief.")
    assert (
        table["prediction_norm"].to_pylist()
        == (scores / torch.tensor([3, 9, 7])).argmax(1).tolist()
    )
    doubts = (1 - scores.double().softmax(1).max(1).values).tolist()
    assert (1 - table["confidence"].to_numpy()).tolist() == pytest.approx(
        doubts, rel=1e-2, abs=1e-12
    )
    written = replies(folder, system="Be brief.", max_new_tokens=6)["reply"].to_pylist()
    assert written == list(map(reply, QUESTIONS))


@pytest.mark.parametrize("model_type", ["gemma3", "gemma3_text"])
def test_gemma_3_never_gets_fp16(monkeypatch, model_type):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    assert precision_for(model_type, "auto", gpu=True) == "fp32"


def test_outputs_that_are_not_numbers_are_no_reply(tmp_path):
    network = transformers.AutoModelForCausalLM.from_pretrained(
        folder := save(tmp_path / "model", "llama")
    )
    network.model.norm.weight.data.fill_(torch.nan)
    network.save_pretrained(folder)
    with pytest.raises(FloatingPointError, match="not finite"):
        replies(folder)


def test_thinking_that_the_template_opens_gets_room_and_is_no_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "THINKING_ROOM", 32)
    monkeypatch.setattr("raybench._systems.llm.answer_formats.SolutionFormat.max_new_tokens", 4)
    folder = save_tiny_decoder(tmp_path / "model", chat=True)
    opening = "{% if enable_thinking is not false %}<think>\n{% endif %}"
    (folder / "chat_template.jinja").write_text(CHAT_TEMPLATE + opening)
    table = replies(folder)
    assert all(reply.startswith("<think>") for reply in table["reply"].to_pylist())
    assert (set(table["fault"].to_pylist()), max(table["reply_tokens"].to_pylist())) == (
        {"cut short"},
        36,
    )
    table = replies(folder, options={"enable_thinking": False})
    assert max(table["reply_tokens"].to_pylist()) == 4


def test_the_special_tokens_of_a_channel_stay_in_the_reply(tmp_path, monkeypatch):
    folder = save(tmp_path / "model", "gpt_oss")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(
        ["<|channel|>", "<|message|>", "<|end|>", "<|start|>"], special_tokens=True
    )
    tokenizer.save_pretrained(folder)
    text = "<|channel|>analysis<|message|>The answer is 4?<|end|><|start|>"
    text += "<|channel|>final<|message|>5</s>"
    written = tokenizer(text, add_special_tokens=False).input_ids
    monkeypatch.setattr(
        "raybench._systems.llm.generating.decode",
        lambda _, __, prompts, *___: [written] * len(prompts),
    )
    assert set(replies(folder)["prediction"].to_pylist()) == {"5"}


@pytest.mark.parametrize("kind", ["t5", "chat", "plain"])
@torch.no_grad()
def test_a_label_that_begins_another_is_scored_with_its_end(tmp_path, kind):
    folder, labels = tmp_path / "model", ["pay", "pay day"]
    if kind == "t5":
        network = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            save_tiny_model(folder, "t5", head="seq2seq")
        )
    else:
        network = transformers.AutoModelForCausalLM.from_pretrained(
            save_tiny_decoder(folder, chat=kind == "chat")
        )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def likelihood(label):
        if kind == "t5":
            prompt, answer = (
                tokenizer(text, return_tensors="pt").input_ids for text in ("when", label)
            )
            return -network(prompt, labels=answer).loss.item() * answer.shape[1]
        text = (
            f"<s>user\nwhen</s><s>assistant\n{label}</s>" if kind == "chat" else f"when {label}\n"
        )
        whole = tokenizer(text, return_tensors="pt").input_ids
        return -network(whole, labels=whole).loss.item() * (whole.shape[1] - 1)

    rows = [{"text": "when", "label": label} for label in labels]
    table = predictions(folder, "classification", rows, prompt="{text}")
    expected = torch.tensor(list(map(likelihood, labels))).double().softmax(0)
    assert 1 - table["confidence"][0].as_py() == pytest.approx(expected.min().item(), rel=1e-2)
