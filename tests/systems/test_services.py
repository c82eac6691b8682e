"""A JSON service, conversations and tool calls, end to end."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest

import raybench
from raybench import InputError, Job
from raybench._report.page import html_report
from raybench._systems.http.responses import read_chat
from raybench._tasks.json_matching import plain
from raybench._tasks.structured import judge
from tests.studies import run_here, stored_bytes, succeed
from tests.tiny_models import CHAT_TEMPLATE, save_tiny_decoder

pytestmark = pytest.mark.long

SECRET = "s3cr3t-of-the-bot-0123456789"
CHATS = [
    [
        {"role": "system", "content": "Name the team."},
        {"role": "user", "content": f'Hello, it is about "order" {{text}} number {at}'},
        {"role": "assistant", "content": "What happened to it?"},
        {"role": "user", "content": f"The {word} is the trouble"},
        {"role": "assistant", "content": team},
    ]
    for at, (word, team) in enumerate([("payment", "billing"), ("parcel", "delivery")] * 15)
]


@pytest.fixture
def service(monkeypatch):
    """It fails now and then, and repeats the secret when it does."""
    monkeypatch.setenv("BOT_KEY", SECRET)
    monkeypatch.setattr("raybench._systems.http.server.BACKOFF", 0.01)
    numbers = count()

    class Bot(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.asked.append(body)
            status, reply = (
                200,
                {"result": {"intent": "billing" if "payment" in body["message"] else "delivery"}},
            )
            if self.headers["X-Key"] != SECRET or next(numbers) % 7 == 3:
                status, reply = 503, {"error": self.headers["X-Key"]}
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply | {"key": self.headers["X-Key"]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Bot) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def chats(folder):
    (path := folder / "chats.jsonl").write_text(
        "".join(json.dumps({"messages": chat}) + "\n" for chat in CHATS)
    )
    return path


def job(service, folder, **keys):
    model = {
        "url": f"http://127.0.0.1:{service.server_port}/chat",
        "request": {"message": "{text}", "history": "{history}"},
        "reply": "result.intent",
        "headers": {"X-Key": "${BOT_KEY}"},
    }
    dataset = {"name": "chats", "task": "classification", "test": str(chats(folder))}
    return Job(
        noise={"levels": [0, 15]}, benchmarks=[{"dataset": dataset, "models": [model | keys]}]
    )


def test_a_service_that_fails_now_and_then(service, tmp_path):
    results = run_here(job(service, tmp_path), tmp_path / "store")
    noisy = {
        request["history"][1]["content"]: request
        for request in service.asked
        if not any(request["history"][1] == chat[1] for chat in CHATS)
    }
    lost = 15 - sum("payment" in request["message"] for request in noisy.values())
    accuracy = [row["value"] for row in results.rows() if row["metric"] == "accuracy"]
    assert accuracy == pytest.approx([1, 1 - lost / 30])
    assert (len(noisy), lost > 0) == (30, True)
    assert all(request["history"][::2] == CHATS[0][:3:2] for request in service.asked)
    assert {"message": CHATS[0][3]["content"], "history": CHATS[0][:3]} in service.asked
    assert SECRET.encode() not in stored_bytes(tmp_path) + html_report(results).encode()


@pytest.mark.parametrize(
    ("keys", "message", "requests"),
    [
        ({"request": {"message": "{txet}"}}, "{txet}, which is no input", 0),
        ({"request": {"message": "hello"}}, "that text would never be sent", 0),
        ({"reply": "result..intent"}, "is no JMESPath", 0),
        ({"headers": {"X-Key": "${NO_SUCH_KEY}"}}, "NO_SUCH_KEY is not set", 0),
        ({"reply": "result.label"}, 'matches nothing in {"result": {"intent"', 1),
    ],
)
def test_a_bad_setting_is_named_before_requests_are_paid_for(
    service, tmp_path, keys, message, requests
):
    with pytest.raises(InputError) as caught:
        run_here(job(service, tmp_path, **keys), tmp_path / "store")
    assert message in str(caught.value)
    assert SECRET not in str(caught.value)
    assert len(service.asked) == requests


def test_noise_changes_only_the_users_turns(tmp_path):
    lines = succeed(
        "noise", chats(tmp_path), "--level", "20", "--kind", "people"
    ).stdout.splitlines()
    noisy = [json.loads(line)["messages"] for line in lines]
    assert [chat[::2] for chat in noisy] == [chat[::2] for chat in CHATS]
    assert all(sum(a[at] != b[at] for a, b in zip(noisy, CHATS, strict=True)) > 15 for at in (1, 3))


def test_an_async_function_gets_the_messages_and_its_passing_error_is_retried(tmp_path):
    calls = count()

    async def bot(conversations):
        await asyncio.sleep(0)
        if next(calls) == 1:
            raise ConnectionError("reset")
        return [
            "billing" if "payment" in chat[-1]["content"] else "delivery" for chat in conversations
        ]

    found = raybench.audit(bot, chats(tmp_path), levels=[0, 10], search="worst")
    assert found.rows[0]["value"] == 1
    assert all(
        "payment" not in example["text"] and "\x1e" not in example["text"]
        for example in found.examples(10)
    )
    assert len(found.examples(10)) == 15


GOLD = {"name": "weather.get", "arguments": {"city": "Oslo", "days": 2}}


def call(name="weather_get", **arguments):
    return json.dumps({"name": name, "arguments": arguments})


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (call(days=2.0, city="Oslo"), None),
        (f"Sure.\n<tool_call>\n{call(city='Oslo', days=2)}\n</tool_call>", None),
        (json.dumps([{"name": "weather_get", "arguments": '{"city": "Oslo", "days": 2}'}]), None),
        ("It is sunny.", "no call"),
        ('{"name": "weather_get", "arguments": {"city": ', "invalid JSON"),
        (call("news_get", city="Oslo", days=2), "another tool"),
        (call(city="Oslo"), "a missing argument"),
        (call(city="Oslo", days=True), "a wrong value"),
        (call(city="Oslo", days=2, unit="C"), "a wrong value"),
        (call(city="Olso", days=2), "a typo copied into a value"),
    ],
)
def test_how_a_call_breaks(reply, failure):
    assert judge(GOLD, reply, {"Oslo": "Olso"}).failure == failure


def test_a_faithful_copy_of_a_typo_is_reported_apart():
    rows = [
        {"text": f"weather in {city}", "answer": json.loads(call(city=city))}
        for city in ["Trondheim", "Stavanger"] * 10
    ]
    found = raybench.audit(
        lambda texts: [json.loads(call(city=text.split()[-1])) for text in texts],
        rows,
        task="structured",
        kind="keyboard",
        levels=[0, 20],
    )
    assert {row["value"] for row in found.rows} == {1}
    assert "a typo copied into a value" in repr(found)
    assert "Typos add to none of these failures." in found._repr_html_()


def test_bfcls_gold_calls_score_1(real_data, tmp_path):
    dataset = {"name": "bfcl", "task": "structured", "test": str(real_data / "bfcl/multiple.json")}
    model = {
        "path": str(save_tiny_decoder(tmp_path / "m", chat=True, max_position_embeddings=8192)),
        "max_new_tokens": 1,
    }
    results = run_here(
        Job(
            noise={"levels": [0]},
            benchmarks=[{"dataset": dataset | {"limit": {"test": 2}}, "models": [model]}],
        ),
        tmp_path / "a",
    )
    assert "Tools: " in results.all[0].prediction.record["prompt"]
    audit = raybench.audit(
        lambda chats, tools: [None] * len(chats), dataset["test"], task="structured", levels=[0]
    )
    found = audit._results
    golds = [
        json.loads(result)
        for result in found.store.table(found.all[0].prediction)["gold"].to_pylist()
    ]
    assert [judge(label, json.dumps(plain(label)), {}).failure for label in golds] == [None] * 200


def test_a_servers_tool_calls_are_its_reply():
    function = {"name": "weather_get", "arguments": '{"city": "Oslo", "days": 2}'}
    message = {"content": None, "tool_calls": [{"type": "function", "function": function}]}
    reply = read_chat({"choices": [{"message": message, "finish_reason": "tool_calls"}]})
    assert judge(GOLD, reply.text, {}).failure is None


def calls_job(folder, tools, **model):
    (folder / "tools.json").write_text(json.dumps(tools))
    rows = [{"messages": chat[:-1], "call": json.loads(call(city="Oslo"))} for chat in CHATS[:2]]
    (folder / "calls.json").write_text(json.dumps(rows))
    dataset = {"name": "calls", "task": "structured", "test": str(folder / "calls.json")}
    dataset["columns"] = {"text": "messages", "answer": "call"}
    models = [{"tools": str(folder / "tools.json"), **model}]
    return Job(noise={"levels": [0]}, benchmarks=[{"dataset": dataset, "models": models}])


def tool(kind):
    schema = {"type": "object", "properties": {"city": {"type": kind}}}
    return {"name": "weather_get", "parameters": schema}


def test_a_server_gets_the_turns_and_the_tools_of_a_file_and_its_calls_are_scored(server, tmp_path):
    bodies = []

    def respond(body):
        bodies.append(body)
        function = {"name": "weather_get", "arguments": '{"city": "Oslo"}'}
        message = {"content": None, "tool_calls": [{"type": "function", "function": function}]}
        return {"choices": [{"message": message, "finish_reason": "tool_calls"}]}

    server.respond = respond
    job = calls_job(tmp_path, [tool("string")], url=server.url, model="smol")
    assert run_here(job, tmp_path / "store").all[0].value == 1
    assert all(chat[:-1] in [body["messages"] for body in bodies] for chat in CHATS[:2])
    assert {body["tools"][0]["function"]["name"] for body in bodies} == {"weather_get"}


def test_a_model_that_cannot_reason_with_tools_gets_the_setting_that_works(server, tmp_path):
    def respond(body):
        if body.get("reasoning_effort") != "none":
            return 400, {"error": {"message": "To use function tools, use /v1/responses."}}
        function = {"name": "weather_get", "arguments": '{"city": "Oslo"}'}
        return {"choices": [{"message": {"tool_calls": [{"function": function}]}}]}

    server.respond, model = respond, {"url": server.url, "model": "smol"}
    with pytest.raises(InputError, match=r"`options: \{reasoning_effort: none\}`"):
        run_here(calls_job(tmp_path, [tool("string")], **model), tmp_path / "store")
    job = calls_job(tmp_path, [tool("string")], options={"reasoning_effort": "none"}, **model)
    assert run_here(job, tmp_path / "store").all[0].value == 1


@pytest.mark.parametrize(
    ("written", "template"),
    [
        ('[TOOL_CALLS]weather_get[ARGS]{"city": "Oslo"}', None),
        (
            '[ARGS]{"f": "weather_get", "with": {"city": "Oslo"}}[TOOL_CALLS]',
            {
                "start_anchor": "assistant\n",
                "fields": {
                    "tool_calls": {
                        "open": "[ARGS]",
                        "close": "[TOOL_CALLS]",
                        "repeats": True,
                        "content": "json",
                        "transform": {"name": "{content.f}", "arguments": "{content.with}"},
                    }
                },
            },
        ),
    ],
    ids=["by its special tokens", "by its tokenizer's parse_response"],
)
def test_a_local_models_calls_are_read(tmp_path, monkeypatch, written, template):
    from transformers import AutoTokenizer

    folder = save_tiny_decoder(tmp_path / "model", chat=True)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["[TOOL_CALLS]", "[ARGS]"], special_tokens=True)
    tokenizer.response_template = template
    tokenizer.save_pretrained(folder)
    tokens = tokenizer(written + "</s>", add_special_tokens=False).input_ids
    decode = "raybench._systems.llm.generating.decode"
    monkeypatch.setattr(decode, lambda _, __, prompts, *___: [tokens] * len(prompts))
    job = calls_job(tmp_path, [tool("string")], path=str(folder), max_new_tokens=64)
    assert run_here(job, tmp_path / "store").all[0].value == 1


def test_a_bad_schema_is_named_before_any_request(server, tmp_path):
    job = calls_job(tmp_path, [tool("strng")], url=server.url, model="smol")
    with pytest.raises(InputError, match="the type 'strng' in 'weather_get'"):
        run_here(job, tmp_path / "store")
    assert server.requests == []


def test_a_local_models_own_template_gets_the_tools(tmp_path):
    folder = save_tiny_decoder(tmp_path / "model", chat=True)
    offer = "{% for tool in tools or [] %}offer {{ tool.function.name }}. {% endfor %}"
    (folder / "chat_template.jinja").write_text(offer + CHAT_TEMPLATE)
    job = calls_job(tmp_path, [tool("string")], path=str(folder), max_new_tokens=1)
    prompt = run_here(job, tmp_path / "store").all[0].prediction.record["prompt"]
    assert prompt.startswith("offer weather_get. <s>system\nName the team.")
    assert "What happened to it?" in prompt
    assert "Tools: " not in prompt


def test_reply_picks_a_field_out_of_a_models_json(server, tmp_path):
    def respond(body):
        team = "billing" if "payment" in body["messages"][-1]["content"] else "delivery"
        content = json.dumps({"not": "billing or delivery", "route": {"team": team}})
        return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}

    server.respond = respond
    (tmp_path / "chats.json").write_text(json.dumps([{"messages": chat} for chat in CHATS]))
    dataset = {"name": "chats", "task": "classification", "test": str(tmp_path / "chats.json")}
    model = {"url": server.url, "model": "smol", "reply": "route.team"}
    job = Job(noise={"levels": [0]}, benchmarks=[{"dataset": dataset, "models": [model]}])
    assert run_here(job, tmp_path / "store").all[0].value == 1
