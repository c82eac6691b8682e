"""Named-entity recognition: one IOB2 tag for each word."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raybench._tasks import resampling, roles
from raybench._tasks.base import (
    BestConstant,
    ClassScore,
    Example,
    Metrics,
    Task,
    each_row,
    is_constant,
    replace_column,
)
from raybench._tasks.tags import entities, retag

if TYPE_CHECKING:
    from raybench._noise import Edited


class NamedEntities(Task):
    name = "ner"
    columns = roles.NER
    metrics = ("f1", "precision", "recall", "token_f1")
    metric_title = "entity F1"
    agrees_in_part = True
    breakage = "went from every entity right to at least one wrong"

    def texts(self, examples: pa.Table, field: str) -> pa.Array:
        # Noise goes into the sentence: rounding the edits of each short token would lose most.
        return pc.binary_join(examples[field].combine_chunks(), " ")

    def rewrite(self, examples: pa.Table, field: str, edited: "Edited") -> pa.Table:
        tokens = examples[field].combine_chunks()
        counts = pc.list_value_length(tokens).to_numpy()
        firsts = np.concatenate([[0], np.cumsum(counts)])
        sentence = np.repeat(np.arange(len(tokens)), counts)
        lengths = pc.utf8_length(tokens.flatten()).to_numpy()
        starts = np.cumsum(lengths + 1) - (lengths + 1)
        starts -= starts[firsts[sentence]]
        spans = edited.follow(sentence, starts, starts + lengths)
        texts = edited.texts.to_pylist()
        words = [texts[at][start:end] for at, start, end in zip(sentence, *spans, strict=True)]
        column = pa.ListArray.from_arrays(firsts, pa.array(words, pa.string()))
        if not len(resplit := _resplit(tokens, column, edited.texts)):
            return replace_column(examples, field, column)
        old, new, tags = tokens.to_pylist(), column.to_pylist(), examples["tags"].to_pylist()
        for at in resplit:
            own = (side[firsts[at] : firsts[at + 1]].tolist() for side in spans)
            words, moved = retag(texts[at], list(zip(*own, strict=True)), tags[at] or [])
            # A sentence whose only word was a deleted mark stays as it was.
            new[at] = words or old[at]
            if words and tags[at]:
                tags[at] = moved
        examples = replace_column(examples, field, pa.array(new, column.type))
        return replace_column(examples, "tags", pa.array(tags, column.type))

    def tally(self, predictions: pa.Table) -> pa.Table:
        tallies = []
        for row in each_row(predictions):
            gold, predicted = entities(row["gold"]), entities(row["prediction"])
            pairs = list(zip(row["gold"], row["prediction"], strict=True))
            tallies.append(
                {
                    "right": len(gold & predicted),
                    "gold": len(gold),
                    "predicted": len(predicted),
                    "tokens_right": sum(g != "O" and g[2:] == p[2:] for g, p in pairs),
                    "tokens_gold": sum(g != "O" for g, _ in pairs),
                    "tokens_predicted": sum(p != "O" for _, p in pairs),
                }
            )
        return pa.Table.from_pylist(tallies)

    def score(self, tallies: pa.Table) -> Metrics:
        total = {name: pc.sum(tallies[name]).as_py() for name in tallies.column_names}
        tagged = total["tokens_gold"] + total["tokens_predicted"]
        return {
            "f1": _ratio(2 * total["right"], total["gold"] + total["predicted"]),
            "precision": _ratio(total["right"], total["predicted"]),
            "recall": _ratio(total["right"], total["gold"]),
            "token_f1": _ratio(2 * total["tokens_right"], tagged),
        }

    def resampler(self, tallies: pa.Table) -> resampling.Resampler:
        return resampling.f1(*_counts(tallies))

    def right(self, tallies: pa.Table) -> np.ndarray:
        return np.asarray(np.ptp(_counts(tallies), axis=0) == 0)

    def changes(self, before: Any, after: Any) -> set[str]:
        # Learned typos can split a word, so entities are compared by type and not by place.
        old, new = (Counter(str(kind) for kind, _, _ in entities(tags)) for tags in (before, after))
        lost, gained = sorted(old - new), sorted(new - old)
        if lost and gained:
            return {f"turned {lost[0]} into {gained[0]}"}
        found = {f"missed an entity of type {kind}" for kind in lost}
        found |= {f"gained a false entity of type {kind}" for kind in gained}
        return found or {"moved the edge of an entity"}

    def class_scores(self, predictions: pa.Table) -> dict[str, ClassScore]:
        right, gold, predicted = Counter[str](), Counter[str](), Counter[str]()
        for row in each_row(predictions):
            wanted, found = entities(row["gold"]), entities(row["prediction"])
            for counter, spans in ((right, wanted & found), (gold, wanted), (predicted, found)):
                counter.update(str(kind) for kind, _, _ in spans)
        return {
            kind: ClassScore(2 * right[kind] / (count + predicted[kind]), count)
            for kind, count in sorted(gold.items())
        }

    def best_constant(self, gold: pa.ChunkedArray) -> BestConstant | None:
        # Giving every word the tags' overall odds finds no entity, and its loss is their entropy.
        counts = pc.value_counts(pc.list_flatten(gold)).field("counts").to_numpy()
        if len(counts) < 2:
            return None
        shares = counts / counts.sum()
        return BestConstant(0.0, loss=float(-shares @ np.log(shares)))

    def collapsed(self, predictions: pa.Table) -> bool:
        gold, predicted = (pc.list_flatten(predictions[name]) for name in ("gold", "prediction"))
        return is_constant(predicted) and not is_constant(gold)

    def show_answer(self, example: Example, answer: Any) -> str:
        spans = sorted(entities(answer), key=lambda span: span[1])
        named = (f"{' '.join(example['tokens'][a:b])} ({kind})" for kind, a, b in spans)
        return ", ".join(named) or "(no entities)"


def _resplit(old: pa.Array, new: pa.Array, texts: pa.Array) -> np.ndarray:
    """The sentences in which a typo split, joined or removed a token."""
    before, after = old.flatten(), new.flatten()
    changed = pc.or_(
        pc.not_equal(pc.count_substring(before, " "), pc.count_substring(after, " ")),
        pc.and_(pc.equal(after, ""), pc.not_equal(before, "")),
    )
    between = np.flatnonzero(pc.not_equal(pc.binary_join(new, " "), texts))
    return np.union1d(pc.list_parent_indices(new).filter(changed).to_numpy(), between)


def _counts(tallies: pa.Table) -> np.ndarray:
    return np.array([tallies[name].to_numpy() for name in ("right", "gold", "predicted")], float)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
