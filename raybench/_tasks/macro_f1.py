"""Macro F1, and how far chance and bias move it when classes have few test examples."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

#: Of a series whose terms at least halve each time.
_TERMS = 50


class MacroF1:
    """The mean F1 of the classes in the gold answers.

    No other class is averaged. Otherwise one stray prediction would add a zero to the mean, and
    look like damage from typos.
    """

    def __init__(self, gold: pa.ChunkedArray, predicted: pa.ChunkedArray) -> None:
        self.classes: list[str] = sorted(gold.unique().to_pylist(), key=str.casefold)
        count = len(self.classes)
        # Each example's classes by number. A prediction of any other class gets the next number.
        self._gold, self._predicted = (
            pc.index_in(labels, pa.array(self.classes)).fill_null(count).to_numpy()
            for labels in (gold, predicted)
        )
        self.support = np.bincount(self._gold, minlength=count)
        self._right = np.bincount(self._gold[self._gold == self._predicted], minlength=count)
        #: The denominator of F1: a class's examples, plus the predictions of it.
        self._total = self.support + np.bincount(self._predicted, minlength=count)[:count]
        self.by_class = 2 * self._right / self._total
        self.score = float(self.by_class.mean())

    def influences(self) -> np.ndarray:
        """What each example adds to the score: the jackknife, which leaves it out."""
        right, total, count = self._right, self._total, len(self.classes)
        # Leaving one of n examples out overstates its pull on the variance by n / (n - 1).
        examples = total - right
        shrink = np.sqrt((examples - 1) / examples) / count
        of_a_hit = shrink * (self.by_class - 2 * (right - 1) / np.maximum(total - 2, 1))
        of_an_error = shrink * (self.by_class - 2 * right / np.maximum(total - 1, 1))

        gold, is_right = self._gold, self._gold == self._predicted
        on_gold_class = np.where(is_right, of_a_hit[gold], of_an_error[gold])
        # Without its only example, a class leaves the mean.
        of_the_class = (self.by_class - self.score) / max(count - 1, 1)
        on_gold_class = np.where(self.support[gold] == 1, of_the_class[gold], on_gold_class)
        on_predicted_class = np.where(is_right, 0, np.append(of_an_error, 0)[self._predicted])
        return on_gold_class + on_predicted_class

    def small_class_correction(self) -> float:
        """F1 is a concave function of counts, so chance in small counts lowers it on average.

        If a share q of the examples that involve a class are errors, its F1 is 1 less the sum of
        (q / 2) ** k for k from 1 up. Each power of q has an unbiased estimate: the chance that k
        of those examples, drawn without replacement, are all errors.
        """
        errors, examples = self._total - 2 * self._right, self._total - self._right
        drawn = np.arange(_TERMS)[:, None]
        next_is_error = np.maximum(errors - drawn, 0) / np.maximum(examples - drawn, 1)
        unbiased = 1 - np.cumprod(next_is_error / 2, axis=0).sum(axis=0)
        # The sum stops at the number of examples, which would flatter a class with none right.
        return float(np.mean(np.where(self._right > 0, unbiased - self.by_class, 0)))

    def unseen_class_correction(self) -> float:
        """What the classes that the test set happened to miss would take from the score.

        They are taken to be as many as the classes seen once (the jackknife estimate of species
        richness), and together as common (Good and Turing's estimate), with the same recall.
        Their false positives are the predictions that name no class of the test set.
        """
        seen_once = self.support == 1
        unseen = int(seen_once.sum())
        # A single rare class is no sign of a long tail.
        if unseen < 2:
            return 0.0
        right = self._right[seen_once].sum()
        false_positives = np.sum(self._predicted == len(self.classes))
        their_f1 = 2 * right / (unseen + right + false_positives)
        share = unseen / (len(self.classes) + unseen)
        return min(float(share * (their_f1 - self.score)), 0.0)
