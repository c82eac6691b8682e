"""A word is spelt as people misspell it: "receive" -> "recieve". It costs its edit distance."""

from functools import lru_cache

import numpy as np
from rapidfuzz.distance import OSA

from raybench._noise.edits import Splices
from raybench._noise.hashing import Stream
from raybench._noise.ragged import offsets_of, ranges
from raybench._noise.request import EditRequest
from raybench._noise.words import find_words, match_case


def typos(request: EditRequest) -> Splices:
    starts, lengths, words = find_words(request.chunk)
    options = [request.table.options.get(word.lower(), ()) for word in words]
    option_counts = np.fromiter(map(len, options), np.int64, len(options))
    kept_before = offsets_of(request.kept)
    option_counts[kept_before[starts + lengths] > kept_before[starts]] = 0
    which = request.draw(Stream.REPLACEMENT, starts, option_counts)

    # Each text's listed words queue in a random order. Each costs at least 1, which bounds how
    # many can be needed.
    listed = np.flatnonzero(option_counts)
    sizes = request.chunk.count(starts[listed])
    priorities = request.draw(Stream.ORDER, starts[listed], 2**32)
    order = np.lexsort((priorities, np.repeat(np.arange(len(sizes)), sizes)))
    needed = np.minimum(sizes, request.asked)
    queue = listed[order[ranges(offsets_of(sizes)[:-1], needed)]]

    new_words, costs = list(words), np.zeros(len(words), np.int64)
    for index in queue.tolist():
        new_words[index], costs[index] = _misspell(words[index], options[index][which[index]])

    spent = offsets_of(costs[queue])
    left = np.repeat(request.asked + spent[offsets_of(needed)[:-1]], needed) - spent[:-1]
    # A word that costs more than is left is taken with chance left / cost, which keeps the
    # expected number of edits exact.
    taken = np.sort(queue[request.draw(Stream.OVERSHOOT, starts, costs)[queue] < left])
    replacements = [new_words[index] for index in taken]
    return Splices.of_words(starts[taken], lengths[taken], replacements, costs[taken])


@lru_cache(maxsize=1 << 16)
def _misspell(word: str, misspelling: str) -> tuple[str, int]:
    new_word = match_case(misspelling, word)
    return new_word, OSA.distance(word, new_word)
