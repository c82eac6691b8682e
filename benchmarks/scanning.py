"""A second scanner: BANKING77's messages, printed, worn, and read by the `tesseract` command."""

import csv
import io
import subprocess
from functools import cache

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFilter, ImageFont

FONTS = ("DejaVu Serif", "DejaVu Sans", "STIXGeneral")
MESSAGES = 1200


@cache
def scanned_messages(data):
    with (data / "intents/test.csv").open(newline="") as file:
        texts = [" ".join(row["text"].split()) for row in csv.DictReader(file)]
    random = np.random.default_rng(0)
    texts = [str(text) for text in random.permutation(texts)[:MESSAGES]]
    first, *others = (printed(text, random) for text in texts)
    first.save(pages := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    command = ["tesseract", "stdin", "stdout", "--psm", "7"]
    read = subprocess.run(command, input=pages.getvalue(), capture_output=True, check=True).stdout
    lines = (" ".join(page.split()) for page in read.decode().split("\f"))
    return list(zip(lines, texts, strict=True))


def printed(text, random):
    """One line, out of focus and grainy."""
    font = ImageFont.truetype(font_manager.findfont(random.choice(FONTS)), 20)
    image = Image.new("L", (int(font.getlength(text)) + 20, 40), 255)
    ImageDraw.Draw(image).text((10, 8), text, fill=0, font=font)
    blurred = np.array(image.filter(ImageFilter.GaussianBlur(random.uniform(1, 1.6))))
    grainy = blurred + random.normal(0, 14, blurred.shape)
    return Image.fromarray(grainy.clip(0, 255).astype(np.uint8))
