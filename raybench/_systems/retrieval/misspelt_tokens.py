"""New tokens for a query encoder: the commonest misspellings of the tokens that it has.

WordPiece reads `cholesterol` as `cho ##les ##terol`. The typo `cholestetol` breaks the last of
those into pieces that mean nothing. Once `##tetol` is a token with the embedding of `##terol`, the
model reads both words alike.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import torch
from tokenizers import Token, Tokenizer
from tokenizers.models import WordPiece
from transformers import PreTrainedModel

from raybench._noise import Noise, english

#: Each new token, with the ids of the tokens that it is a misspelling of.
NewTokens = dict[str, list[int]]

MOST_TOKENS = 100_000
#: Only a source's commonest words get typos. A word's share of them is its count to this power.
MOST_WORDS, COUNT_POWER = 100_000, 0.75
#: How many noisy copies a word gets on average, the fewest for all words together, and their level.
COPIES_A_WORD, FEWEST_COPIES, LEVEL = 60, 200_000, 10
#: So many common English words keep their tokens, as do the words that get typos.
ENGLISH_WORDS = 30_000


def misspelt_tokens(
    tokenizer: Tokenizer, sources: Iterable[Iterable[str]], noise: Noise, seed: int
) -> NewTokens:
    """From the words in some sources of texts, each of which has the same weight."""
    if not isinstance(model := tokenizer.model, WordPiece):
        return {}
    prefix, weights = model.continuing_subword_prefix, _word_weights(tokenizer, sources)
    common = (word for word, _ in Counter(english()).most_common(ENGLISH_WORDS))
    known = {word: model.tokenize(word) for word in (*weights, *common)}
    found: Counter[tuple[str, tuple[int, ...]]] = Counter()
    for (word, typed), count in _misspellings(weights, noise, seed).items():
        # A typo may split the word, make another real one, or hit one that the model cannot read.
        read_as = _words(tokenizer, typed)
        if len(read_as) == 1 and read_as[0] not in known and _is_read(known[word], model):
            found[_misspelt_part(read_as[0], known[word], prefix)] += count

    taken = {"", prefix, *tokenizer.get_vocab()}
    for word, tokens in known.items():
        taken.update(_longer_matches(word, tokens, prefix))
    new: NewTokens = {}
    for (token, ids), _ in found.most_common():
        if token not in taken and len(new) < MOST_TOKENS:
            new.setdefault(token, list(ids))
    return new


def add_tokens(tokenizer: Tokenizer, network: PreTrainedModel, new: NewTokens) -> None:
    """Each starts with the mean embedding of the tokens that it stands for."""
    if not new:
        return
    old, vocabulary = tokenizer.model, tokenizer.get_vocab()
    first = max(vocabulary.values()) + 1
    tokenizer.model = WordPiece(
        vocabulary | {token: at for at, token in enumerate(new, first)},
        unk_token=old.unk_token,
        continuing_subword_prefix=old.continuing_subword_prefix,
        max_input_chars_per_word=old.max_input_chars_per_word,
    )
    embeddings = network.resize_token_embeddings(first + len(new), mean_resizing=False).weight.data
    embeddings[first:] = torch.stack([embeddings[ids].mean(0) for ids in new.values()])


def _words(tokenizer: Tokenizer, text: str) -> list[str]:
    """As the tokenizer cuts a text, before it looks anything up in its vocabulary."""
    if tokenizer.normalizer:
        text = tokenizer.normalizer.normalize_str(text)
    return [word for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text)]


def _word_weights(tokenizer: Tokenizer, sources: Iterable[Iterable[str]]) -> Mapping[str, float]:
    weights: dict[str, float] = defaultdict(float)
    for texts in sources:
        counts: Counter[str] = Counter()
        for written, count in Counter(word for text in texts for word in text.split()).items():
            words = (word for word in _words(tokenizer, written) if any(map(str.isalpha, word)))
            counts.update(dict.fromkeys(words, count))
        damped = {word: count**COUNT_POWER for word, count in counts.most_common(MOST_WORDS)}
        total = sum(damped.values())
        for word, weight in damped.items():
            weights[word] += weight / total
    return weights


def _misspellings(
    weights: Mapping[str, float], noise: Noise, seed: int
) -> Counter[tuple[str, str]]:
    """How often each word is mistyped in each way."""
    scale = max(COPIES_A_WORD * len(weights), FEWEST_COPIES) / (sum(weights.values()) or 1)
    words = [word for word, weight in weights.items() for _ in range(1 + int(scale * weight))]
    texts, rows = pa.array(words, pa.string()), np.arange(len(words))
    noisy = noise.apply(texts, LEVEL, seed=seed, split="vocabulary", field="text", rows=rows)
    pairs = zip(words, noisy.texts.to_pylist(), strict=True)
    return Counter((word, typed) for word, typed in pairs if typed != word)


def _is_read(tokens: list[Token], model: WordPiece) -> bool:
    return bool(tokens[0].value != model.unk_token)


def _misspelt_part(typed: str, tokens: list[Token], prefix: str) -> tuple[str, tuple[int, ...]]:
    """What was typed in place of the tokens that the typo hit, and their ids."""
    pieces = [token.value.removeprefix(prefix) for token in tokens]
    first, last = 0, len(tokens) - 1
    while first < last and typed.startswith(pieces[first]):
        typed = typed.removeprefix(pieces[first])
        first += 1
    while first < last and typed.endswith(pieces[last]):
        typed = typed.removesuffix(pieces[last])
        last -= 1
    return (prefix if first else "") + typed, tuple(token.id for token in tokens[first : last + 1])


def _longer_matches(word: str, tokens: list[Token], prefix: str) -> Iterator[str]:
    """WordPiece takes the longest match, so any of these tokens would change how a word is read."""
    start = 0
    for token in tokens:
        end = start + len(token.value.removeprefix(prefix))
        for stop in range(end + 1, len(word) + 1):
            yield (prefix if start else "") + word[start:stop]
        start = end
