"""Very small random models of each architecture, with real tokenizers, built with no network."""

import string
from itertools import product
from pathlib import Path

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from raybench._systems.pretrained.facts import AUTO_CLASSES

# Models this small gain nothing from threads, and tests run side by side.
torch.set_num_threads(1)

WIDTH, HEADS, LAYERS, POSITIONS = 32, 2, 2, 512
CHARACTERS = string.ascii_letters + string.digits + string.punctuation
#: A word's first two letters are one piece, and so are most later pairs.
PAIRS = ["".join(pair) for pair in product(string.ascii_lowercase, repeat=2)]


def _word_pieces(more=()):
    pieces = [*CHARACTERS, *PAIRS]
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = [*special, *pieces, *(f"##{piece}" for piece in pieces), *more]
    return {"vocab": _numbered(dict.fromkeys(tokens))}


def bert_tokenizer(more_tokens=()):
    return transformers.BertTokenizer(**_word_pieces(more_tokens))


def _byte_pairs():
    merges = [*map(tuple, PAIRS), *(("Ġ", piece) for piece in [*PAIRS, *string.ascii_letters])]
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces = [*special, *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    return {"vocab": _numbered(pieces), "merges": merges}


def _unigrams(*special):
    pieces = [*CHARACTERS, *PAIRS]
    pieces += ["▁", *(f"▁{piece}" for piece in pieces)]
    return {"vocab": [(name, 0.0) for name in special] + [(piece, -1.0) for piece in pieces]}


def _numbered(pieces):
    return {piece: index for index, piece in enumerate(pieces)}


TOKENIZERS = {
    "bert": bert_tokenizer,
    "distilbert": lambda: transformers.DistilBertTokenizer(**_word_pieces()),
    "roberta": lambda: transformers.RobertaTokenizer(**_byte_pairs()),
    "xlm-roberta": lambda: transformers.XLMRobertaTokenizer(
        **_unigrams("<s>", "<pad>", "</s>", "<unk>", "<mask>")
    ),
    "bart": lambda: transformers.BartTokenizer(**_byte_pairs()),
    "albert": lambda: transformers.AlbertTokenizer(
        **_unigrams("<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]")
    ),
    "xlnet": lambda: transformers.XLNetTokenizer(
        **_unigrams("<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>")
    ),
    "t5": lambda: transformers.T5Tokenizer(**_unigrams("<pad>", "</s>", "<unk>"), extra_ids=0),
}

_BERT = {
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
    "intermediate_size": 2 * WIDTH,
    "max_position_embeddings": POSITIONS,
}
_ROBERTA = _BERT | {"max_position_embeddings": POSITIONS + 2, "type_vocab_size": 1}
SIZES = {
    "bert": _BERT,
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "albert": _BERT | {"embedding_size": WIDTH // 2},
    "distilbert": {"dim": WIDTH, "n_heads": HEADS, "n_layers": LAYERS, "hidden_dim": 2 * WIDTH},
    "xlnet": {
        "d_model": WIDTH,
        "n_head": HEADS,
        "d_head": WIDTH // HEADS,
        "n_layer": LAYERS,
        "d_inner": 2 * WIDTH,
    },
    "t5": {
        "d_model": WIDTH,
        "num_heads": HEADS,
        "d_kv": WIDTH // HEADS,
        "num_layers": LAYERS,
        "d_ff": 2 * WIDTH,
        "decoder_start_token_id": 0,
    },
    "bart": {
        "d_model": WIDTH,
        "max_position_embeddings": POSITIONS,
        **{f"{side}_layers": LAYERS for side in ("encoder", "decoder")},
        **{f"{side}_attention_heads": HEADS for side in ("encoder", "decoder")},
        **{f"{side}_ffn_dim": 2 * WIDTH for side in ("encoder", "decoder")},
    },
}


CHAT_TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)


def save_tiny_decoder(folder, architecture="llama", *, chat=False, **settings) -> Path:
    """Its weights are large enough for its answers to depend on the prompt."""
    tokenizer = transformers.GPT2Tokenizer(
        **_byte_pairs(), eos_token="</s>", unk_token="<unk>", bos_token="<s>"
    )
    tokenizer.chat_template = CHAT_TEMPLATE if chat else None
    sizes = _BERT | {"num_key_value_heads": HEADS, "initializer_range": 0.3}
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(architecture, **sizes | tokens | settings)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


def save_tiny_model(
    folder, architecture="bert", *, head=None, labels=None, dropout=None, tokenizer=None, **settings
) -> Path:
    """Save a base model, or one with a head. The same arguments give the same weights.

    `labels` names the head's outputs, and `settings` override those of the model's config.
    """
    tokenizer = tokenizer or TOKENIZERS[architecture]()
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        **SIZES[architecture] | settings,
    )
    if labels := labels or (["value"] if head == "value" else None):
        config.id2label = dict(enumerate(labels))
        config.label2id = _numbered(labels)
    if dropout is not None:
        config.update({name: dropout for name in config.to_dict() if "dropout" in name})
    loader = getattr(transformers, AUTO_CLASSES[head][0] if head else "AutoModel")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        loader.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)
