def right(chats, tools):
    return [
        {"name": "dim", "arguments": {"room": chat[-1]["content"].split()[-1]}} for chat in chats
    ]


def empty(chats, tools):
    return [{"name": "dim", "arguments": {}} for _ in chats]
