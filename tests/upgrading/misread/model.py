def predict(texts):
    return ["hours" if "open" in text else "price" for text in texts]
