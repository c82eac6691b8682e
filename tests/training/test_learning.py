"""Every task and architecture of the paper can learn, from tokens through to scored predictions."""

import pytest

from tests.training.fits import ENCODER_TASKS

pytestmark = pytest.mark.long

ENCODERS = ["bert", "roberta", "albert", "xlnet"]
#: With the usual small weights, a narrow model is slow to tell its inputs apart.
LIVELY = {"initializer_range": 0.15, "init_std": 0.15}
PAIRS = [
    *((task, name, {}) for task in ENCODER_TASKS for name in ENCODERS),
    ("summarization", "t5", {}),
    ("summarization", "bart", {}),
    pytest.param("summarization", "bart", {"decoder_layers": 1}, id="summarization-distilbart"),
]


def score(fit):
    return fit.task.score(fit.task.tally(fit.predict()))[fit.task.metrics[0]] or 0.0


@pytest.mark.parametrize(("task", "architecture", "settings"), PAIRS)
def test_a_small_model_overfits_a_few_examples(fits, task, architecture, settings):
    fit = fits.load(fits.base(architecture, dropout=0.0, **LIVELY, **settings), task)
    assert score(fit) < 0.9
    fit.train(epochs=60, learning_rate=1e-2)
    assert score(fit) > 0.95


def test_a_fit_with_dropout_in_mixed_precision_learns(fits):
    fit = fits.load(fits.base(dropout=0.1), "ner", precision="bf16")
    assert fit.model.precision == "bf16"
    fit.train(epochs=40, learning_rate=1e-2)
    assert score(fit) == 1.0
