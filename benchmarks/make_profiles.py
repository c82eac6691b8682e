"""Measures the built-in profiles on public pairs. A released one never changes.

python -m benchmarks.make_profiles --data FOLDER
"""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

from benchmarks import real_pairs
from benchmarks.options import data_parser
from raybench._estimate.learning import learn
from raybench._noise import INSULTS, english, loading


def sources(data):
    speech = (f"speech/{name}-train.jsonl" for name in ("atis", "trec6"))
    return {
        "people": list(chain(*real_pairs.noiseqa(data))),
        "chat": real_pairs.pairs_in(data, "chat/tweets-train.jsonl"),
        "speech": real_pairs.pairs_in(data, *speech),
        "scan": real_pairs.pairs_in(data, "ocr/conll-dev.jsonl.gz"),
    }


def fit_to_ship(words):
    """Without insults, and without the handles and names that no dictionary has."""

    def is_polite(text):
        return not re.search(INSULTS, text)

    def is_ordinary(text):
        return is_polite(text) and all(w in english() for w in re.findall(r"[^\W\d]{2,}", text))

    written = {
        token: {form: count for form, count in counts.items() if is_polite(form)}
        for token, counts in words.written.items()
        if is_ordinary(token)
    }
    tokens = {token: counts for token, counts in words.tokens.items() if is_ordinary(token)}
    return replace(words, tokens=tokens, written={k: v for k, v in written.items() if v})


if __name__ == "__main__":
    for kind, pairs in sources(data_parser(__doc__).parse_args().data).items():
        profile = learn(*zip(*pairs, strict=True))
        path = Path(loading.__file__).with_name("profiles") / f"{kind}.json"
        path.write_text(replace(profile, words=fit_to_ship(profile.words)).to_json(indent=None))
        print(f"{kind}: level {profile.level} in {len(pairs):,} pairs")
