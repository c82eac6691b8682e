"""About how many tokens some text has. Forecasts use this, since they load no tokenizer."""

#: Of English, and the tokens that mark a text's start and end.
_CHARACTERS_A_TOKEN, _MARKS = 4.5, 2
#: Typos about double the number of tokens at this level. Further ones add ever fewer.
_DOUBLING_LEVEL = 25


def estimate_tokens(characters: float, level: float, texts: int = 1) -> float:
    """`characters` are those of all the texts together, before any typos."""
    growth = 1 + 2 * level / (level + _DOUBLING_LEVEL)
    return growth * characters / _CHARACTERS_A_TOKEN + _MARKS * texts
