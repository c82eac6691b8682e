"""Random models of the paper's architectures, and texts for them, made with no network."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import transformers

#: Each is one token.
WORDS = [f"w{number}" for number in range(30_000)]
#: The median number of tokens in a text: about those of noisy SST-2 and IMDB.
LENGTHS = {"short": 16, "long": 300}


def _bart(width: int, heads: int, inner: int, encoder: int, decoder: int) -> dict[str, int]:
    sizes = {"d_model": width, "encoder_layers": encoder, "decoder_layers": decoder}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_attention_heads": heads, f"{side}_ffn_dim": inner}
    return sizes


def _sizes(width: int, heads: int, inner: int, layers: int) -> dict[str, dict[str, int]]:
    bert = {
        "hidden_size": width,
        "num_attention_heads": heads,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
    }
    xlnet = {"d_model": width, "n_head": heads, "d_inner": inner, "n_layer": layers}
    t5 = {"d_model": width, "num_heads": heads, "d_ff": inner, "num_layers": layers}
    return {
        "bert": bert,
        "roberta": bert | {"max_position_embeddings": 514, "type_vocab_size": 1},
        "albert": bert,
        "xlnet": xlnet | {"d_head": width // heads},
        "t5": t5 | {"d_kv": width // heads, "decoder_start_token_id": 0},
        "bart": _bart(width, heads, inner, layers, layers),
    }


_BASE, _TINY = _sizes(768, 12, 3072, 12), _sizes(16, 1, 24, 1)
#: By the catalogue's name: the architecture, and its sizes.
MODELS = {
    "bert": ("bert", _BASE["bert"]),
    "roberta": ("roberta", _BASE["roberta"] | {"vocab_size": 50_265}),
    "albert": ("albert", _BASE["albert"]),
    "xlnet": ("xlnet", _BASE["xlnet"]),
    "t5-small": ("t5", _sizes(512, 8, 2048, 6)["t5"]),
    "t5-base": ("t5", _BASE["t5"]),
    "bart-base": ("bart", _bart(768, 12, 3072, 6, 6) | {"vocab_size": 50_265}),
    "distilbart": ("bart", _bart(1024, 16, 4096, 12, 6) | {"vocab_size": 50_264}),
}


def summarises(model: str) -> bool:
    return MODELS[model][0] in ("t5", "bart")


def save_model(folder: Path, model: str, words: list[str], *, tiny: bool) -> Path:
    """All have BERT's kind of tokenizer, and RoBERTa's numbers for the special tokens."""
    architecture, sizes = MODELS[model]
    vocabulary = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *words]
    tokenizer = transformers.BertTokenizer({word: at for at, word in enumerate(vocabulary)})
    tokenizer.save_pretrained(folder)
    tokens = {"vocab_size": len(tokenizer), "pad_token_id": 1, "eos_token_id": 2}
    sizes = _TINY[architecture] if tiny else sizes
    config = transformers.AutoConfig.for_model(architecture, **tokens | sizes)
    kind = transformers.AutoModelForSeq2SeqLM if summarises(model) else transformers.AutoModel
    kind.from_config(config).save_pretrained(folder)
    return folder


def examples(words: list[str], rows: int, median: int) -> pa.Table:
    """Texts whose lengths are log-normal, as those of real ones roughly are."""
    generator = np.random.default_rng(0)
    lengths = np.ceil(generator.lognormal(np.log(median), 0.7, rows)).astype(int)
    picks = (generator.integers(len(words), size=length) for length in lengths)
    texts = [" ".join(words[at] for at in pick) for pick in picks]
    labels = generator.choice(["a", "b"], rows)
    summaries = [[" ".join(text.split()[::4])] for text in texts]
    return pa.table({"row": range(rows), "text": texts, "label": labels, "summary": summaries})
