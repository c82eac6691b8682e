"""How much computing a trial takes, roughly, in terms that fit any device."""

import math
from dataclasses import astuple, dataclass
from operator import add

from raybench._training.recipe import Recipe

_CHARACTERS_A_TOKEN = 4.3
#: Typos about double the number of tokens at this level.
_DOUBLING_LEVEL = 25
#: A step reads or writes each weight, its gradient and Adam's two moments about this often in all.
_PASSES_A_STEP = 10


@dataclass(frozen=True)
class TextSize:
    """How much one shard holds."""

    examples: int
    characters: int
    #: The mean level of its typos.
    level: float

    @property
    def tokens(self) -> float:
        return tokens_in(self.characters) * (1 + self.level / _DOUBLING_LEVEL)


@dataclass(frozen=True)
class Work:
    #: Floating-point operations in matrix products.
    operations: float = 0
    #: Steps of the optimiser or of decoding. Each takes some time, however small it is.
    steps: float = 0
    #: The bytes of weights that those steps go through.
    bytes_moved: float = 0
    #: The bytes of embeddings that it adds to the store.
    bytes_stored: float = 0
    #: What is sent to a server, at most.
    requests: float = 0
    tokens: float = 0

    @property
    def cost(self) -> float:
        """Only for comparing trials. A request counts as about a second of a CPU."""
        return self.operations + 1e10 * self.requests

    def __add__(self, other: "Work") -> "Work":
        return Work(*map(add, astuple(self), astuple(other)))

    def __mul__(self, times: int) -> "Work":
        return Work(*(amount * times for amount in astuple(self)))


def tokens_in(characters: float) -> float:
    """Of clean English text."""
    return characters / _CHARACTERS_A_TOKEN


def training_work(recipe: Recipe, examples: int, forward: float, size: int) -> Work:
    """`forward` is the operations of one pass over the examples, and `size` the model's bytes."""
    steps = recipe.epochs * math.ceil(examples / recipe.batch_size)
    # The backward pass costs twice the forward one.
    return Work(3 * recipe.epochs * forward, steps, steps * _PASSES_A_STEP * size)
