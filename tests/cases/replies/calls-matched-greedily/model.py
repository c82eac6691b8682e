CALLS = [
    {"name": "order", "arguments": {"drink": "tea", "size": "large"}},
    {"name": "order", "arguments": {"drink": "tea"}},
]


def large_first(texts, tools):
    return [CALLS for _ in texts]


def large_last(texts, tools):
    return [CALLS[::-1] for _ in texts]
