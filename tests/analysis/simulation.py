"""Simulated studies whose true scores are known in closed form, to measure intervals' coverage.

A model gets an example right if its skill exceeds the example's difficulty, which all models share,
plus some luck. Each seed moves the skill by a normal amount, as training runs do.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.stats import norm

from raybench._analysis.bootstrap import resample
from raybench._analysis.intervals import Resampled
from raybench._tasks import TASKS

LUCK = 0.6
#: How much less skill the worse model has.
GAP = 0.2
#: The questions on one paragraph, which share half the variance of their difficulty.
PARAGRAPH = 5


@dataclass(frozen=True)
class Study:
    task: str
    examples: int = 300
    #: The standard deviation of skill between seeds. 0.1 moves a score of 0.8 by about 0.024.
    spread: float = 0.0
    trained: bool = True
    #: Of a model and of its equal. At 1, they get about 80% right.
    skill: float = 1.0
    classes: int = 4
    #: The k-th class is as common as 1 / k ** skew. At 1 that is Zipf's law.
    skew: float = 0.0
    #: Whether a wrong answer is `any` other class alike, or more often a `common` one.
    mistakes: str = "common"
    #: Whether each class has its exact share of the test set, rather than a random one.
    stratified: bool = False

    def coverage(self, seeds, trials):
        """For each count of seeds: the shares of trials in which the interval of a score and of a
        difference hold the truth, and in which two equal models are called different."""
        random = np.random.default_rng(0)
        truth, worse_truth = self._truth(self.skill), self._truth(self.skill - GAP)
        hits = {count: [] for count in seeds}
        for _ in range(trials):
            models = self._trial(random, max(seeds))
            for count in seeds:
                one, equal, worse = (Resampled.of_seeds(model[:count]) for model in models)
                score, gap = one.score(), (one - worse).difference()
                hits[count].append(
                    (
                        score.low <= truth <= score.high,
                        gap.low <= truth - worse_truth <= gap.high,
                        not (one - equal).difference().includes_zero,
                    )
                )
        return {count: tuple(np.mean(rows, axis=0)) for count, rows in hits.items()}

    def _truth(self, skill):
        """The mean over training runs of the score on unlimited examples."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(21)
        return np.average([self._score(skill + self.spread * x) for x in nodes], weights=weights)

    def _score(self, skill):
        if self.task == "regression":
            pearson = np.tanh(skill)
            return (pearson + 6 / np.pi * np.arcsin(pearson / 2)) / 2
        right = norm.cdf(skill / np.sqrt(1 + LUCK**2))
        if self.task != "classification":
            return right
        # Over every class, also those that a test set happens to miss.
        predicted = right * self._shares + (1 - right) * self._shares @ self._confusion
        return np.mean(2 * right * self._shares / (self._shares + predicted))

    @cached_property
    def _shares(self):
        weights = 1 / np.arange(1, self.classes + 1) ** self.skew
        return weights / weights.sum()

    @cached_property
    def _confusion(self):
        """A row for each class: the chances of each wrong answer to it."""
        weights = (1 - np.eye(self.classes)) * (self._shares if self.mistakes == "common" else 1)
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def _mistake_bounds(self):
        return self._confusion.cumsum(axis=1)

    def _trial(self, random, seeds):
        rows = self.examples
        units = np.arange(rows) // (PARAGRAPH if self.task == "qa" else 1)
        difficulty = (random.normal(size=rows)[units] + random.normal(size=rows)) / np.sqrt(2)
        gold = random.normal(size=rows)
        if self.stratified:
            gold = norm.ppf((np.arange(rows) + 0.5) / rows)
        models = []
        for skill in (self.skill, self.skill, self.skill - GAP):
            tallies = [
                self._tallies(random, gold, ability, difficulty + random.normal(0, LUCK, rows))
                for ability in random.normal(skill, self.spread, seeds)
            ]
            models.append([self._resample(tally, units) for tally in tallies])
        return models

    def _resample(self, tallies, units):
        task = TASKS[self.task]
        score = task.score(tallies)[task.metrics[0]]
        return resample(task, score, tallies, units, trained=self.trained)

    def _tallies(self, random, gold, skill, hardness):
        right = skill > hardness
        if self.task == "regression":
            pearson, error = np.tanh(skill), hardness / np.sqrt(1 + LUCK**2)
            predicted = pearson * gold + np.sqrt(1 - pearson**2) * error
            return pa.table({"gold": gold, "prediction": predicted})
        if self.task == "classification":
            label = np.searchsorted(self._shares.cumsum(), norm.cdf(gold))
            wrong = (self._mistake_bounds[label] < random.random((len(gold), 1))).sum(axis=1)
            predicted = np.where(right, label, wrong)
            return pa.table({"gold": label.astype(str), "prediction": predicted.astype(str)})
        if self.task == "ner":
            entities = (norm.cdf(gold) * 4).astype(int)
            counts = {"right": entities * right, "gold": entities, "predicted": entities}
            return pa.table(counts | {f"tokens_{name}": count for name, count in counts.items()})
        score = right.astype(float)
        if self.task == "qa":
            return pa.table({"f1": score, "exact_match": score, "has_answer": gold > 0})
        return pa.table(dict.fromkeys(TASKS[self.task].metrics, score))
