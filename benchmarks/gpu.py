"""Whole fits, prediction and generation against the Hugging Face Trainer on one GPU.

The models are random and the text is synthetic, so this needs no network, and no library but
torch, transformers, Accelerate and pyarrow.

python -m benchmarks.gpu [--tiny]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pyarrow as pa
import torch
import transformers

from benchmarks.contenders import Workload
from benchmarks.contest import FITS_HEADER, PREDICTION_HEADER, contest
from raybench._systems.encoder.heads import HEADS
from raybench._tasks import TASKS
from raybench._training.recipe import Settings

ROWS, BATCH_SIZE = 6_400, 32
#: Each is one token.
WORDS = [f"w{number}" for number in range(30_000)]
#: The median number of tokens in a text: about those of noisy SST-2 and IMDB.
SHORT, LONG = 16, 300
TINY_BERT = {"hidden_size": 96, "intermediate_size": 24, "num_hidden_layers": 2}
TINY_T5 = {"d_model": 16, "d_ff": 16, "d_kv": 8, "num_heads": 1, "num_layers": 1}


def save_bert(folder: Path, words: list[str], **sizes: int) -> Path:
    """As large as bert-base, unless `sizes` say otherwise."""
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    tokenizer = transformers.BertTokenizer({word: at for at, word in enumerate(vocabulary)})
    tokenizer.save_pretrained(folder)
    config = transformers.BertConfig(vocab_size=len(tokenizer), **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def save_t5(folder: Path, words: list[str], **sizes: int) -> Path:
    """As large as t5-small, unless `sizes` say otherwise."""
    vocabulary = ["<pad>", "</s>", "<unk>", "▁summarize:", *(f"▁{word}" for word in words)]
    tokenizer = transformers.T5Tokenizer([(piece, -1.0) for piece in vocabulary], extra_ids=0)
    tokenizer.save_pretrained(folder)
    config = transformers.T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, **sizes)
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    return folder


def synthetic(words: list[str], rows: int, median: int) -> pa.Table:
    """Texts whose lengths are log-normal, as those of real ones roughly are."""
    generator = np.random.default_rng(0)
    lengths = np.ceil(generator.lognormal(np.log(median), 0.7, rows)).astype(int)
    picks = (generator.integers(len(words), size=length) for length in lengths)
    texts = [" ".join(words[at] for at in pick) for pick in picks]
    labels = generator.choice(["a", "b"], rows)
    summaries = [[" ".join(text.split()[::4])] for text in texts]
    return pa.table({"row": range(rows), "text": texts, "label": labels, "summary": summaries})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="check the script, even on a CPU")
    tiny, gpu = parser.parse_args().tiny, torch.cuda.is_available()
    if not gpu and not tiny:
        parser.error("torch finds no GPU. Pass --tiny to check the script on the CPU.")
    words, rows = (WORDS[:100], 40) if tiny else (WORDS, ROWS)
    settings = Settings(64, 8) if tiny else Settings(512, 128)
    transformers.logging.disable_progress_bar()

    with contest() as timing, TemporaryDirectory() as scratch:

        def workload(model: Path, task: str, rows: int, median: int) -> Workload:
            examples, folder = synthetic(words, rows, median), Path(mkdtemp(dir=scratch))
            labels = HEADS[task].new_labels(["a", "b"])
            return Workload(model, TASKS[task], examples, labels, settings, BATCH_SIZE, folder, gpu)

        bert = save_bert(Path(scratch, "bert"), words, **TINY_BERT if tiny else {})
        t5 = save_t5(Path(scratch, "t5"), words, **TINY_T5 if tiny else {})
        short = workload(bert, "classification", rows, SHORT)
        long = workload(bert, "classification", rows, LONG)
        summaries = workload(t5, "summarization", rows // 8, LONG)
        card = torch.cuda.get_device_name() if gpu else "CPU"
        print(f"{card}, torch {torch.__version__}, transformers {transformers.__version__}")
        print(f"\n{FITS_HEADER}")
        for name, work in ("short-bert", short), ("long-bert", long), ("long-t5", summaries):
            print(timing.fit(name, work), flush=True)
        print(f"\n{PREDICTION_HEADER}")
        few = workload(t5, "summarization", rows // 40, LONG)
        for name, work in ("short-bert", short), ("long-bert", long), ("long-t5", few):
            print(timing.prediction(name, work), flush=True)


if __name__ == "__main__":
    main()
