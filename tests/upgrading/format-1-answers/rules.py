"""The systems of this folder's job. Each notes what it is asked."""

from pathlib import Path


def scores(text):
    return {"pay": 0.3, "fee": 0.3, "where": 0.4} if "pay" in text else {"pay": 0.1, "where": 0.9}


def word(text):
    return "fee" if "fee" in text else "pay" if "pay" in text else "where"


def noted(texts):
    with Path("asked.log").open("a") as asked:
        asked.writelines(f"{text}\n" for text in texts)
    return texts


def named(texts):
    return [word(text) for text in noted(texts)]


def scored(texts):
    return [scores(text) for text in noted(texts)]


def respond(body):
    """As a service, and as a served model."""
    if "messages" in body:
        content = word(body["messages"][-1]["content"].partition("Text:")[2])
        return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}
    return {"intent": {"name": word(body["text"]), "confidence": 0.8}, "other": "where"}
