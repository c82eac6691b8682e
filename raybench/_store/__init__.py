"""The store: the one place where shards, fits, predictions and scores are kept."""

from raybench._store.answer_log import AnswerLog, Facts, Reply, changed_facts
from raybench._store.attempts import Attempt
from raybench._store.files import Files
from raybench._store.pins import Pins, Purpose
from raybench._store.records import (
    Failure,
    FitRecord,
    Hardware,
    LegRecord,
    NoiseConditions,
    PredictionRecord,
    SearchRecord,
    SystemConditions,
    TrainingRecord,
)
from raybench._store.retries import is_full, with_retries
from raybench._store.store import Store
