"""The tokens that a query encoder gets for misspellings."""

import pytest
import torch
import transformers

from raybench._noise import load_noise
from raybench._systems.retrieval import misspelt_tokens as module
from raybench._systems.retrieval.misspelt_tokens import add_tokens, misspelt_tokens
from tests.tiny_models import SIZES, TOKENIZERS, bert_tokenizer

pytestmark = pytest.mark.long

WHOLE = ["broccoli", "cho", "##les", "##terol", "diet"]
CORPUS = ["Broccoli lowers cholesterol.", "A diet of broccolis, or 西兰花"] * 3 + [
    "dirt",
    "broccli2",
]


@pytest.fixture
def tokenizer():
    return bert_tokenizer(WHOLE)


def find(tokenizer, kind="typing"):
    return misspelt_tokens(tokenizer.backend_tokenizer, [CORPUS], load_noise(kind), seed=0)


def embedded(tokenizer, network, text):
    return network(**tokenizer(text, return_tensors="pt")).last_hidden_state


@pytest.mark.parametrize("spare_rows", [0, 8])
def test_a_typo_is_read_as_the_clean_word_after_saving(tmp_path, tokenizer, spare_rows):
    tokenizer.add_tokens(["<product>"])
    config = transformers.BertConfig(vocab_size=len(tokenizer) + spare_rows, **SIZES["bert"])
    network = transformers.BertModel(config).eval()
    clean, typed = "<product> broccoli cholesterol", "<product> brocoli cholesteol"
    before = embedded(tokenizer, network, clean)
    assert embedded(tokenizer, network, typed).shape != before.shape

    add_tokens(tokenizer.backend_tokenizer, network, find(tokenizer, "delete"))
    for part in (tokenizer, network):
        part.save_pretrained(tmp_path)
    loaded = [
        auto.from_pretrained(tmp_path)
        for auto in (transformers.AutoTokenizer, transformers.AutoModel)
    ]
    torch.testing.assert_close(embedded(*loaded, clean), before)
    torch.testing.assert_close(embedded(*loaded, typed), before)


def test_the_corpus_and_common_english_keep_their_tokens(tokenizer):
    texts = [*CORPUS, "the lower tier of dieting flowers died"]
    before = tokenizer(texts)["input_ids"]
    config = transformers.BertConfig(vocab_size=len(tokenizer), **SIZES["bert"])
    add_tokens(tokenizer.backend_tokenizer, transformers.BertModel(config), new := find(tokenizer))
    assert len(new) > 50
    assert tokenizer(texts)["input_ids"] == before


def test_the_commonest_misspellings_are_kept(tokenizer, monkeypatch):
    every = find(tokenizer)
    monkeypatch.setattr(module, "MOST_TOKENS", 5)
    assert list(find(tokenizer)) == list(every)[:5]


@pytest.mark.parametrize("architecture", ["roberta", "xlm-roberta"])
def test_only_wordpiece_gets_new_tokens(architecture):
    assert find(TOKENIZERS[architecture]()) == {}
