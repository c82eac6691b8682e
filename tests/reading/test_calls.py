"""A call is read in every usual form, and one that cannot be read is never taken for none."""

import json
from itertools import permutations

import pyarrow as pa
import pytest

from raybench._tasks import ANY_OF, TASKS
from raybench._tasks.structured import judge
from raybench._tasks.tools import as_tools, check_gold

ARGUMENTS = {"room": "attic", "level": 2}
TEXT = json.dumps(ARGUMENTS)
GOLD = {"name": "dim", "arguments": ARGUMENTS}
OPENAI = {"id": "c1", "type": "function", "function": {"name": "dim", "arguments": TEXT}}
ANTHROPIC = {"type": "tool_use", "id": "t1", "name": "dim", "input": ARGUMENTS}
LANGCHAIN = {"name": "dim", "args": ARGUMENTS, "id": "t1", "type": "tool_call"}
RESPONSES = {"type": "function_call", "call_id": "c", "name": "dim", "arguments": TEXT}
GEMINI = {"functionCall": {"name": "dim", "args": ARGUMENTS}}
BEDROCK = {"toolUse": {"toolUseId": "t", "name": "dim", "input": ARGUMENTS}}
OFFERED = [{"type": "function", "name": "dim", "parameters": {"type": "object"}}]
THOUGHT = {"type": "reasoning", "id": "r1", "summary": []}

CALLS = {
    "plain": GOLD,
    "encoded twice": {"name": "dim", "arguments": json.dumps(TEXT)},
    "OpenAI": [OPENAI],
    "OpenAI's response": {"choices": [{"message": {"content": None, "tool_calls": [OPENAI]}}]},
    "OpenAI's older": {"role": "assistant", "function_call": OPENAI["function"]},
    "Responses": {"output": [THOUGHT, RESPONSES], "tools": OFFERED, "tool_choice": "auto"},
    "Anthropic": {"role": "assistant", "content": [{"type": "text", "text": "Sure."}, ANTHROPIC]},
    "Gemini": {"candidates": [{"content": {"parts": [GEMINI]}}]},
    "Bedrock": {"output": {"message": {"content": [{"text": "Sure."}, BEDROCK]}}},
    "LangChain": {"content": [ANTHROPIC], "tool_calls": [LANGCHAIN], "invalid_tool_calls": []},
    "LangChain's agent": {"tool": "dim", "tool_input": ARGUMENTS},
    "Vercel": {"toolCalls": [{"toolCallId": "c", "toolName": "dim", "input": ARGUMENTS}]},
    "Pydantic AI": {"tool_name": "dim", "args": TEXT, "tool_call_id": "c"},
    "LlamaIndex": {"tool_id": "c", "tool_name": "dim", "tool_kwargs": ARGUMENTS},
    "Qwen": f"<think>Dim it.</think>\n<tool_call>\n{json.dumps(GOLD)}\n</tool_call>",
    "Qwen, in a message": {"content": f"<tool_call>{json.dumps(GOLD)}</tool_call>"},
    "Qwen3-Coder": (
        "<tool_call>\n<function=dim>\n<parameter=room>\nattic\n</parameter>\n"
        "<parameter=level>\n2\n</parameter>\n</function>\n</tool_call>"
    ),
    "Mistral's list": f"[TOOL_CALLS] [{json.dumps(GOLD)}]",
    "Mistral": f"[TOOL_CALLS]dim[ARGS]{TEXT}",
    "Mistral, with an id": f"[TOOL_CALLS]dim[CALL_ID]a1b2c3d4e[ARGS]{TEXT}",
    "Mistral, without its special tokens": f"dim{TEXT}",
    "Llama": f"<function=dim>{TEXT}</function>",
    "gpt-oss": (
        "<|channel|>analysis<|message|>Dim it.<|end|><|start|>assistant"
        f"<|channel|>commentary to=functions.dim json<|message|>{TEXT}"
    ),
    "drafted, then fenced": f"I will send {json.dumps(GOLD)}:\n```json\n{json.dumps(GOLD)}\n```",
}
UNKNOWN = [
    {"action": "dim", "action_input": ARGUMENTS},
    {"dim": ARGUMENTS},
    {"result": {"functionName": "dim"}, "took": 3},
    {"tool_calls": ["dim"]},
    {"message": "Done.", "command": "dim attic"},
    [GOLD, {"call": "dim", "with": ARGUMENTS}],
    '[dim(room="attic", level=2)]',
    '<invoke name="dim"><parameter name="room">attic</parameter></invoke>',
    "<tool_call>dim attic</tool_call>",
    "Thought: dim it\nAction: dim\nAction Input: attic",
]
NONE = [
    "",
    [],
    "The attic (upstairs) is painted, see [1].",
    {"tool_calls": []},
    {"response": "Nice!", "tool": None, "transaction": 7},
    {"choices": [{"message": {"role": "assistant", "content": "Nice!", "tool_calls": None}}]},
    {"output": [THOUGHT, {"type": "message", "content": [{"text": "Nice!"}]}], "tools": OFFERED},
]


def written(reply):
    return reply if isinstance(reply, str) else json.dumps(reply)


@pytest.mark.parametrize("form", CALLS)
def test_a_call_is_right_where_it_is_wanted_and_wrong_where_it_is_not(form):
    reply = written(CALLS[form])
    assert judge(GOLD, reply, {}).failure is None
    assert judge([], reply, {}).failure == "another tool"


@pytest.mark.parametrize("form", [form for form in CALLS if form != "Qwen3-Coder"])
def test_every_form_is_shown_alike(form):
    shown = TASKS["structured"].show_answer({}, written(CALLS[form]))
    assert shown == '{"arguments": {"level": 2, "room": "attic"}, "name": "dim"}'


@pytest.mark.parametrize("reply", UNKNOWN, ids=written)
@pytest.mark.parametrize("gold", [GOLD, []], ids=["a call", "no call"])
def test_anything_else_that_looks_like_a_call_is_a_named_fault(gold, reply):
    assert judge(gold, written(reply), {}).failure == "a call in an unknown form"


@pytest.mark.parametrize("reply", NONE, ids=written)
def test_a_reply_without_a_call_is_no_call(reply):
    assert judge([], written(reply), {}).failure is None
    assert judge(GOLD, written(reply), {}).failure == "no call"


@pytest.mark.parametrize(
    "line", ['{{"name": "dim", "arguments": {}}}\n', "[TOOL_CALLS]dim[ARGS]{}", "dim{}"]
)
@pytest.mark.parametrize("count", [2, 60])
def test_every_call_of_a_text_counts(line, count):
    rooms = [{"room": f"room {number}"} for number in range(count)]
    reply = "".join(line.format(json.dumps(room)) for room in rooms)
    gold = [{"name": "dim", "arguments": room} for room in rooms]
    assert judge(gold, reply, {}).failure is None
    assert judge(gold[-1], reply, {}).failure == "another tool"
    assert judge(gold[:-1], reply[:-5], {}).failure == "invalid JSON"


def test_calls_are_paired_so_that_the_most_are_right():
    sizes = [["", "small", "large"], ["large"], ["small", "large"]]
    gold = [{"name": "order", "arguments": {"size": {ANY_OF: own}}} for own in sizes]
    given = [
        {"name": "order", "arguments": own} for own in ({"size": "large"}, {}, {"size": "small"})
    ]
    assert {judge(gold, json.dumps(order), {}).failure for order in permutations(given)} == {None}


def test_an_argument_without_a_type_takes_that_of_the_gold():
    reply = "<function=f><parameter=zip>10</parameter><parameter=on>True</parameter></function>"
    for code, failure in ("10", None), (10, None), (11, "a wrong value"):
        assert judge({"name": "f", "arguments": {"zip": code, "on": True}}, reply, {})[0] == failure


def test_a_gold_call_is_read_as_a_reply_is_or_refused():
    twice = {"function": CALLS["encoded twice"]}
    assert judge([twice], json.dumps(GOLD), {}).failure is None
    assert judge([twice], '{"name": "dim", "arguments": {}}', {}).failure == "a missing argument"
    with pytest.raises(ValueError, match="'dim' whose arguments are not a JSON object"):
        check_gold({"name": "dim", "arguments": '{"room": '})


def test_other_json_with_a_name_is_not_a_call():
    gold = {"name": "Ada", "input": {"lines": 2}, "city": "Oslo"}
    assert judge(gold, json.dumps(gold | {"city": "Bergen"}), {}).bad_fields == ["city"]


@pytest.mark.parametrize(
    ("reply", "fault", "is_right"),
    [("403 no", "rejected", 0), ("<think>Is a", "cut short", 0), ("Nice, and", "cut short", 1)],
)
def test_a_missing_reply_is_not_a_decision_to_make_no_call(reply, fault, is_right):
    table = pa.table({"gold": ["[]"], "prediction": [reply], "fault": [fault]})
    assert TASKS["structured"].tally(table)["exact_match"].to_pylist() == [is_right]


@pytest.mark.parametrize("depth", [500, 100_000])
def test_a_very_deep_reply_is_invalid(depth):
    reply = '{"name": "dim", "arguments": ' + '{"a": ' * depth + "1" + "}" * (depth + 1)
    assert judge(GOLD, reply, {}).failure == "invalid JSON"


SCHEMA = {"type": "object", "properties": {"room": {"type": "string"}}}


@pytest.mark.parametrize(
    "tools",
    [
        [{"name": "dim", "input_schema": SCHEMA}],
        {"tools": [{"name": "dim", "inputSchema": SCHEMA}]},
        [{"toolSpec": {"name": "dim", "inputSchema": {"json": SCHEMA}}}],
        [{"functionDeclarations": [{"name": "dim", "parameters": SCHEMA | {"type": "OBJECT"}}]}],
    ],
)
def test_a_tools_schema_is_kept_under_any_name(tools):
    assert as_tools(tools) == [
        {"type": "function", "function": {"name": "dim", "parameters": SCHEMA}}
    ]
