"""How much computing a trial takes, roughly, in terms that fit any device."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TextSize:
    """How much one shard holds."""

    examples: int
    characters: int
    #: The mean level of its typos.
    level: float


@dataclass(frozen=True)
class Work:
    #: Floating-point operations in matrix products.
    operations: float = 0
    #: Steps of the optimiser or of decoding. Each takes some time, however small it is.
    steps: float = 0
    #: The bytes of weights that those steps go through.
    bytes_moved: float = 0

    def __add__(self, other: "Work") -> "Work":
        return Work(
            self.operations + other.operations,
            self.steps + other.steps,
            self.bytes_moved + other.bytes_moved,
        )
