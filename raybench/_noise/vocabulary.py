"""Known words with their counts: those of a language, and those of a user's clean text."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

import pyarrow as pa

from raybench._errors import InputError, suggest
from raybench._noise.chunk import chunks
from raybench._noise.words import find_words

ENGLISH = "en"
#: No noise writes one of these of its own accord. Released noise depends on it, so it never grows.
INSULTS = (
    r"\b(?:nigg[ae]|fagg|fuck|shit|cunt|bitch|slut|whore|porn|retard"
    r"|(?:nazi|fag|milf|tit|cock|dick|twat|rape|rapist|kike|spic|chink|coon|paki|dyke|anus|ass)s?\b)"
)
#: No word is ever corrected to one of these, or said to have meant one.
OFFENSIVE = INSULTS + (
    r"|fuck|shit|asshole|arsehole|wank|\b(?:bastard|blowjob|handjob|bollock|cocksuck|dickhead|dildo"
    r"|douche|dumbass|jackass|jizz|masturbat|negr[oe]|piss|pedophil|paedophil|skank|wetback|orgasm"
    r"|(?:anal|arse|boob|boner|bugger|clit|crap|crappy|cum|darkie|dago|fart|gook|gypsy|hoe|homo"
    r"|hooker|horny|honky|incest|jap|kaffir|midget|moron|nig|pedo|penis|pimp|poof|prick|pussy"
    r"|pussies|queer|raped|raping|redskin|scum|semen|shemale|sissy|spastic|spaz|squaw|thot|titty"
    r"|titties|tosser|tranny|turd|vagina|wog|wop|yid|idiot)s?\b)"
)
SYMSPELL_WORDS = "frequency_dictionary_en_82_765.txt"
SYMSPELL_PAIRS = "frequency_bigramdictionary_en_243_342.txt"
#: These have no spaces between words, so there are no words to look up.
_UNSPACED = ("ja", "zh")
#: wordfreq's lists come from the web, and among words rarer than this many are typos.
_LEAST_FREQUENCY = 1e-7


def count_words(batches: Iterable[pa.Array]) -> Counter[str]:
    """How often each word occurs, in lower case."""
    counts: Counter[str] = Counter()
    for texts in batches:
        for _, chunk in chunks(texts):
            *_, words = find_words(chunk)
            counts.update(map(str.lower, words))
    return counts


def symspell_list(name: str) -> list[list[str]]:
    """The rows of a list that comes with symspellpy: one word or two, and then their count."""
    text = (files("symspellpy") / name).read_text("utf-8-sig")
    return [line.split() for line in text.splitlines()]


@cache
def english() -> Mapping[str, int]:
    """The dictionary that comes with symspellpy."""
    counts: dict[str, int] = {}
    for entry, count in symspell_list(SYMSPELL_WORDS):
        # An apostrophe ends a word here, so "doesn't" must make "doesn" and "t" known.
        for word in entry.split("'"):
            counts[word] = counts.get(word, 0) + int(count)
    return Counter(counts)


def languages() -> list[str]:
    from wordfreq import available_languages

    return sorted(available_languages().keys() - _UNSPACED)


def check_language(code: str) -> str:
    if code not in languages():
        raise InputError(f"there is no word list for {code!r}. {suggest(code, languages())}")
    return code


@cache
def frequent_words(language: str, least: float = _LEAST_FREQUENCY) -> Mapping[str, int]:
    """From wordfreq, the commonest first, with counts in a billion words. They are case-folded."""
    from wordfreq import cB_to_freq, get_frequency_list

    counts: dict[str, int] = {}
    for centibels, entries in enumerate(get_frequency_list(language)):
        if (frequency := cB_to_freq(-centibels)) < least:
            break
        for word in (word for entry in entries for word in entry.split("'")):
            if word and not any(map(str.isdigit, word)):
                counts[word] = counts.get(word, 0) + round(frequency * 1e9)
    return Counter(counts)
