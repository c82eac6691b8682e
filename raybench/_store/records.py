"""What the manifest of a fit or a prediction records. None marks what a system does not have."""

from typing import NotRequired, TypedDict


class Hardware(TypedDict):
    device: str | None
    precision: str | None
    on_gpu: bool
    workers: int
    threads: int | None
    #: Of the libraries that the results depend on.
    versions: dict[str, str]
    #: Which kind of training step a fit on a GPU took.
    step: NotRequired[str]


class LegRecord(TypedDict):
    """How one of a search's candidates stood at a rung."""

    candidate: int
    rung: int
    step: int
    #: Its recent training loss, or None if that stopped being finite.
    loss: float | None
    #: The primary metric on the validation data, or None where that is undefined.
    score: float | None
    seconds: float


class TrainingRecord(TypedDict):
    #: The mean loss of each step. A system that is only tested has none.
    losses: list[float]
    seconds: float
    #: The step of the checkpoint that training went on from, or 0.
    resumed_at: int
    #: After a search among recipes: the candidate that won, and every leg before its last.
    chosen: NotRequired[int]
    legs: NotRequired[list[LegRecord]]


class FitRecord(Hardware, TrainingRecord):
    #: Ray's ids, where it ran the trial.
    gpus: list[str]
    node: str | None


class Failure(TypedDict):
    """Why the last trial of a fit failed."""

    cause: str
    traceback: str
    #: The host's name, on a cluster.
    node: NotRequired[str | None]


class NoiseConditions(TypedDict):
    """How noisy a shard really is."""

    realised_level: float
    #: The share of the edits asked for that were made.
    delivered: float
    #: The share of the letters that the layout has.
    coverage: float
    #: The defence's CPU time for one example.
    defense_seconds: NotRequired[float | None]


class SystemConditions(TypedDict):
    """How a system took its inputs."""

    #: Its tokens over those of the clean text.
    token_ratio: float | None
    truncated_share: float | None
    precision: str | None
    #: The whole prompt for the first example.
    prompt: NotRequired[str]


class SearchRecord(TypedDict):
    """What a worst-case search adds to its prediction's record."""

    realised_level: float
    #: Of the answers that were right on the clean text.
    broken_share: float | None
    #: Means over the answers that it broke.
    edits_to_break: float | None
    queries_to_break: float | None


class OwnChangeRecord(TypedDict, total=False):
    """What a function or a server did when some texts were asked a second time."""

    asked_twice: int
    #: The agreement of the second answers with the first.
    self_agreement: float | None
    #: With labels: the share that were right one time and wrong the next.
    broken_by_chance: float


class PredictionRecord(NoiseConditions, SystemConditions, OwnChangeRecord):
    n: int
    #: Over all the examples, whether or not another level had paid for some.
    prompt_tokens: NotRequired[int | None]
    reply_tokens: NotRequired[int]
    #: How many replies had each fault, where a system can have any.
    faults: NotRequired[dict[str, int]]
    unusable_share: NotRequired[float]
    #: How many answers failed in each of the ways that the task tells apart.
    failures: NotRequired[dict[str, int]]
    broken_share: NotRequired[float | None]
    edits_to_break: NotRequired[float | None]
    queries_to_break: NotRequired[float | None]
