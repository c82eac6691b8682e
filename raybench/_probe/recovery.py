"""The share of misspelt words whose nearest clean word is the right one, layer by layer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from raybench._analysis.bootstrap import RESAMPLES
from raybench._analysis.intervals import Interval, Resampled
from raybench._probe.sample import Marked, ProbeSample

if TYPE_CHECKING:
    from raybench._systems.word_vectors import WordVectors


@dataclass(frozen=True)
class Recovery:
    """One model's figures. Each list has one for each layer, from the embeddings on."""

    model: str
    recovered: list[Resampled]
    #: What is recovered of a word that has become random letters, and so from its context alone.
    control: list[Resampled]
    #: What is recovered if the shift that all misspelt words share is left in.
    uncentred: list[Resampled]
    token_ratio: float

    @property
    def best_layer(self) -> int:
        return int(np.argmax([share.observed for share in self.recovered]))

    @property
    def best(self) -> Resampled:
        return self.recovered[self.best_layer]


@dataclass(frozen=True)
class Probe:
    kind: str
    level: float
    sample: ProbeSample
    models: list[Recovery]

    @property
    def leader(self) -> Recovery:
        return max(self.models, key=lambda model: model.best.observed[0])

    def gap(self, share: Resampled) -> Interval:
        """How far a share lies under the best of all, on the same resamples."""
        return (self.leader.best - share).difference()


def measure(model: str, vectors: "WordVectors", sample: ProbeSample) -> Recovery:
    sides = sample.clean, sample.noisy, sample.control
    clean, noisy, control = (vectors.of(side.texts, side.spans) for side in sides)
    words = np.array(sample.words)

    def shares(marked: Marked, layers: np.ndarray) -> list[Resampled]:
        nearest = map(_nearest, clean, layers)
        hits = (words[found] == words[marked.origins] for found in nearest)
        return [_share(own, marked.counts, sample.noisy.counts) for own in hits]

    before, after = (vectors.count_tokens(side.texts) for side in (sample.clean, sample.noisy))
    return Recovery(
        model,
        recovered=shares(sample.noisy, _centred(noisy, clean[:, sample.noisy.origins])),
        control=shares(sample.control, _centred(control, clean[:, sample.control.origins])),
        uncentred=shares(sample.noisy, noisy),
        token_ratio=after / before,
    )


def _centred(changed: np.ndarray, clean: np.ndarray) -> np.ndarray:
    """Without the shift that all changed words share, which only says that a word looks odd.

    With it, a single rare or misspelt word in the clean text can be the nearest to a fifth of them.
    """
    return np.asarray(changed - (changed - clean).mean(axis=1, keepdims=True))


def _nearest(clean: np.ndarray, others: np.ndarray) -> np.ndarray:
    """By cosine. Each dimension is standardised, or a few huge ones would decide alone."""
    mean, spread = clean.mean(axis=0), np.maximum(clean.std(axis=0), 1e-6)
    clean, others = (clean - mean) / spread, (others - mean) / spread
    clean /= np.maximum(np.linalg.norm(clean, axis=1, keepdims=True), 1e-6)
    return np.asarray((others @ clean.T).argmax(axis=1))


def _share(hits: np.ndarray, tried: np.ndarray, misspelt: np.ndarray) -> Resampled:
    """`tried` says how many of the `hits` each text has. They stand for all its `misspelt` words.

    Whole texts are resampled, in the same way for every model and layer.
    """
    tried, misspelt = tried[tried > 0], misspelt[tried > 0]
    texts = len(tried)
    recovered = np.bincount(np.repeat(np.arange(texts), tried), hits) * misspelt / tried
    drawn = np.random.default_rng(0).integers(texts, size=(RESAMPLES, texts))
    return Resampled(
        observed=np.array([recovered.sum() / misspelt.sum()]),
        draws=np.array([recovered[drawn].sum(axis=1) / misspelt[drawn].sum(axis=1)]),
        corrections=np.zeros((1, 1)),
        units=texts,
        trained=False,
        limits=(0, 1),
    )
