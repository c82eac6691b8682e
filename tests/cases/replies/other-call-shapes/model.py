import json


def _room(text):
    return {"room": text.split()[-1]}


def anthropic(texts):
    return [[{"type": "tool_use", "id": "t1", "name": "dim", "input": _room(t)}] for t in texts]


def langchain(texts):
    return [[{"type": "tool_call", "id": "t1", "name": "dim", "args": _room(t)}] for t in texts]


def responses(texts):
    thought = {"type": "reasoning", "id": "r1", "summary": []}
    return [
        [thought, {"type": "function_call", "name": "dim", "arguments": json.dumps(_room(t))}]
        for t in texts
    ]
