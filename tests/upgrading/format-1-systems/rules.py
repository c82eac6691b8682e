from pathlib import Path

WORD = Path("word.txt").read_text().strip()


def predict(texts):
    with Path("asked.log").open("a") as log:
        log.writelines(f"{text}\n" for text in texts)
    return [{"ask_pay" if WORD in text else "ask_location": 0.75} for text in texts]
