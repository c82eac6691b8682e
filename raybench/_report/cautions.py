"""What could mislead a reader of the scores, in a sentence each."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter

from raybench._analysis.answers import digest
from raybench._analysis.cells import Result
from raybench._analysis.curves import Curve, grouped
from raybench._analysis.recipes import choice_of, choices, parameters
from raybench._analysis.replies import faults, unusable_shares
from raybench._analysis.results import Results
from raybench._analysis.rewrites import MOST_REWRITTEN, rewrites
from raybench._analysis.shortfalls import Shortfall
from raybench._defenses.spec import NO_DEFENSE
from raybench._reading.reader import REJECTED, advice
from raybench._report.wording import finding
from raybench._store import Attempt
from raybench._tasks import each_row
from raybench._wording import counted, listing, one_line

#: The rise in the share of truncated examples that is worth a caution.
TRUNCATION_RISE = 0.05
LEAST_DELIVERED = 0.95
LEAST_COVERAGE = 0.5
MOST_UNUSABLE = 0.05
#: From here up, a fine-tune that fails has more likely diverged than stopped too soon.
HIGH_LEARNING_RATE = 1e-3


def cautions(results: Results) -> list[str]:
    found = results.curves
    sentences = [
        *_outdated(results),
        *_reviewed_labels(results),
        *_truncation(found),
        *_cut_prompts(found),
        *_thin_noise(found),
        *_rewriting(results, found),
        *_other_fields(results),
        *_rejections(results, found),
        *_unusable_replies(found),
        *_collapse(results),
        *_shortfalls(results),
        *_edges(results),
    ]
    return [one_line(sentence) for sentence in sentences]


def unfinished(results: Results) -> list[str]:
    """A sentence for each cause of failure, and one for all that is missing."""
    causes: dict[str | None, list[Result]] = {}
    for result in results.unfinished:
        causes.setdefault(result.failure, []).append(result)
    sentences = []
    for cause, group in causes.items():
        share = f"{len(group):,} of {counted(len(results.all), 'result')}"
        fits = listing(results.plan.title(result.cell) for result in group)
        if cause is None:
            verb = "is" if len(group) == 1 else "are"
            sentences.append(f"{share} {verb} missing ({fits}). Run the job to go on.")
        else:
            sentences.append(f"{share} failed ({fits}): {' '.join(cause.split())}")
    return [one_line(sentence) for sentence in sentences]


def _outdated(results: Results) -> Iterator[str]:
    cells = [cell for cell in results.plan.cells if cell in results.outdated]
    names = (
        f"{cell.model} on {cell.dataset}"
        if cell.defense == NO_DEFENSE
        else f"{cell.model} with {cell.defense} on {cell.dataset}"
        for cell in cells
    )
    if cells:
        yield (
            f"The scores of {listing(names)} are outdated. They come from an earlier version of "
            "raybench, which had a fault that may have spoiled them. Run the job to compute them "
            "again."
        )


def _reviewed_labels(results: Results) -> Iterator[str]:
    comparisons = results.comparisons
    for dataset, path in comparisons.review_files.items():
        done = [res for res in results.all if res.cell.dataset == dataset and res.score]
        labels = comparisons.reviews(dataset).labels
        if not labels:
            yield f"{path} {'has no labels yet' if path.is_file() else 'is missing'}."
        elif done and not done[0].task.is_unlabelled:
            yield f"{dataset} has labels of its own, so those in {path} are not used."
        elif done and not labels.keys() & set(comparisons.message_ids(done[0])):
            yield f"None of the labelled messages in {path} is in {dataset}."
        elif done and done[0].task.has_one_label:
            given = {
                digest(answer) for res in done for answer in set(comparisons.answers(res).given)
            }
            if unknown := [repr(label) for label in labels.values() if digest(label) not in given]:
                yield (
                    f"{path} has labels that no model ever gave: {listing(unknown)}. Every answer "
                    "to those messages counts as wrong, so mend any label that is misspelt."
                )


def _truncation(found: list[Curve]) -> Iterator[str]:
    for group in grouped(found, "dataset"):
        rises = []
        for curve in group:
            if shares := curve.by_level("truncated_share"):
                first, worst = min(shares), max(shares, key=shares.__getitem__)
                if shares[worst] - shares[first] >= TRUNCATION_RISE:
                    rises.append((shares[first], first, shares[worst], worst, curve.name.model))
        if rises:
            before, first, after, worst, model = max(rises, key=lambda rise: rise[2] - rise[0])
            yield (
                f"On {group[0].name.dataset}, some of the fall may come from truncation: typos "
                f"split words into more tokens, and the share of examples that {model} cuts short "
                f"grows from {before:.0%} at level {first:g} to {after:.0%} at level {worst:g}, "
                "so raise training.max_length if the model allows it."
            )


def _thin_noise(found: list[Curve]) -> Iterator[str]:
    for group in grouped(found, "dataset", "noise"):
        name = group[0].name
        coverage = [share for curve in group for share in curve.by_level("coverage").values()]
        delivered = {
            level: share
            for curve in group
            for level, share in curve.by_level("delivered").items()
            if share < LEAST_DELIVERED and curve.by_level("realised_level")[level] < 0.9 * level
        }
        if coverage and min(coverage) < LEAST_COVERAGE:
            yield (
                f"On {name.dataset}, the layout of the {name.noise} noise has only "
                f"{min(coverage):.0%} of the text's letters, so set noise.layout for its language."
            )
        if delivered:
            worst = min(delivered, key=delivered.__getitem__)
            yield (
                f"On {name.dataset}, the text cannot take all the {name.noise} typos asked for "
                f"from level {min(delivered):g}, so those scores flatter the models: level "
                f"{worst:g} got {delivered[worst]:.0%} of its edits."
            )


def _rewriting(results: Results, found: list[Curve]) -> Iterator[str]:
    for first, *_ in grouped(found, "dataset", "defense"):
        if (seen := rewrites(results, first)) and seen.word_share > MOST_REWRITTEN:
            yield (
                f"On {first.name.dataset}, {first.name.defense} rewrites {seen.word_share:.0%} of "
                "the words of the clean text. `raybench examples --at 0` lists the changes."
            )


def _other_fields(results: Results) -> Iterator[str]:
    plan, shards = results.plan, {}
    for cell in plan.cells:
        if typos := plan.test_shard(cell).typos:
            shards[cell.dataset, cell.noise] = typos.fields
    for (name, noise), fields in shards.items():
        typing = plan.datasets[name].typing if name in plan.datasets else None
        if typing and typing.fields != fields:
            yield (
                f"On {name}, people's typos are in {listing(typing.fields)} and the {noise} typos "
                f"in {listing(fields)}. To compare them, set `noise.fields` to the former."
            )


def _rejections(results: Results, found: list[Curve]) -> Iterator[str]:
    def count(prediction: Attempt) -> int:
        return int(prediction.record.get("faults", {}).get(REJECTED, 0))

    for same_model in grouped(found, "dataset", "model"):
        made = (result.prediction for curve in same_model for result in curve.results)
        worst = max(filter(None, made), key=count, default=None)
        if worst and count(worst):
            name, rows = same_model[0].name, each_row(results.store.table(worst))
            cause = next(row["reply"] for row in rows if row["fault"] == REJECTED)
            yield (
                f"On {name.dataset}, the server rejected up to {count(worst):,} of {name.model}'s "
                f"{worst.record['n']:,} texts at a level. They count as wrong. For one, {cause}."
            )


def _unusable_replies(found: list[Curve]) -> Iterator[str]:
    for same_model in grouped(found, "dataset", "model"):
        shares = [(share, k, c) for c in same_model for k, share in unusable_shares(c).items()]
        share, level, curve = max(shares, key=itemgetter(0), default=(0, 0, same_model[0]))
        if share > MOST_UNUSABLE:
            parts = faults(curve.points[level])
            first = curve.points[level][0].prediction
            kinds = listing(f"{part:.0%} {name}" for name, part in parts.items())
            yield (
                f"On {curve.name.dataset}, {share:.0%} of {curve.name.model}'s replies at level "
                f"{level:g} could not be used as they were ({kinds}), which lowers its score. "
                + advice(next(iter(parts)), is_prompted=bool(first and "prompt" in first.record))
            )


def _cut_prompts(found: list[Curve]) -> Iterator[str]:
    for same_model in grouped(found, "dataset", "model"):
        results = (result for curve in same_model for result in curve.results)
        records = [result.prediction.record for result in results if result.prediction]
        shares = (record["truncated_share"] for record in records if "prompt" in record)
        if share := max(shares, default=0):
            name = same_model[0].name
            yield (
                f"On {name.dataset}, up to {share:.1%} of the texts were too long for "
                f"{name.model}, and lost their end. The instruction and the question stayed whole."
            )


def _collapse(results: Results) -> Iterator[str]:
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(results.has_collapsed, results.all))
    levels: dict[str, dict[str, set[float]]] = {}
    for result, collapsed in zip(results.all, verdicts, strict=True):
        if collapsed:
            cell = result.cell
            levels.setdefault(cell.dataset, {}).setdefault(cell.model, set()).add(cell.test_level)
    for dataset, models in levels.items():
        runs = (f"{model} ({_levels(at)})" for model, at in models.items())
        yield (
            f"On {dataset}, runs of {listing(runs)} collapsed to one answer for every example, "
            "and their scores are included as they are."
        )


def _levels(levels: set[float]) -> str:
    noun = "level" if len(levels) == 1 else "levels"
    return f"{noun} {listing((f'{level:g}' for level in sorted(levels)), 6)}"


def _shortfalls(results: Results) -> Iterator[str]:
    """One caution for each model on each data set, with the figures of its first such fit."""
    by_model: dict[tuple[str, str], list[Shortfall]] = {}
    for shortfall in results.shortfalls.all():
        cell = shortfall.result.cell
        by_model.setdefault((cell.dataset, cell.model), []).append(shortfall)
    for (dataset, model), found in by_model.items():
        first = found[0]
        subject = f"On {dataset}, {model} {finding(first)}"
        if not first.trained:
            yield (
                f"{subject}: on clean text, {_evidence(first)}. Check that `labels` maps its "
                "answers to the data's labels, and that `columns` names the right columns."
            )
            continue
        texts = listing(results.plan.trained_on(shortfall.result.cell.fit) for shortfall in found)
        which = "" if len(found) == 1 else f"in the first of these {len(found)} fits, "
        yield (
            f"{subject} (training text: {texts}): {which}{_evidence(first)}. Its scores say more "
            f"about its training than about typos. {_training_advice(results, first)}"
        )


def _evidence(shortfall: Shortfall) -> str:
    result, constant = shortfall.result, shortfall.constant
    if shortfall.high_loss is not None:
        return (
            f"its training loss ended at {shortfall.high_loss:.3g}, and a constant prediction "
            f"has {constant.loss:.3g}"
        )
    score = "undefined" if result.value is None else f"{result.value:z.3f}"
    return (
        f"its {result.task.metric_title} is {score}, and the best constant prediction "
        f"scores {constant.score:.3f}"
    )


def _training_advice(results: Results, shortfall: Shortfall) -> str:
    result = shortfall.result
    settings = parameters(results.plan, result)
    epochs, rate = settings["epochs"], settings["learning_rate"]
    if shortfall.low_loss is not None:
        return (
            f"Its training loss fell to {shortfall.low_loss:.2g}, so it overfitted. Add training "
            f"rows, lower `training.epochs` (now {epochs}), or check that the test data is of the "
            "same kind."
        )
    advice = f"Raise `training.epochs` (now {epochs}), or add training rows."
    if choice_of(results.plan, result):
        return advice
    is_high = rate >= HIGH_LEARNING_RATE * (10 if settings.get("lora") else 1)
    factors = (0.03, 0.1, 0.3, 1) if is_high else (0.3, 1, 3, 10)
    rates = ", ".join(f"{rate * factor:.2g}" for factor in factors)
    return f"{advice} To search for a better rate, give `training: {{learning_rate: [{rates}]}}`."


def _edges(results: Results) -> Iterator[str]:
    for title, found in choices(results.plan, results.all).items():
        counts = Counter(
            (name, edge, choice.recipe[name])
            for choice in found
            for name, edge in choice.edges.items()
        )
        for (name, edge, value), count in counts.items():
            fits = f" in {count} of {len(found)} fits" if found[1:] else ""
            further = "higher" if edge == "highest" else "lower"
            yield (
                f"The search of {title} chose the {edge} `{name}` of its list{fits}: {value:g}. "
                f"Add a {further} one, which may do better."
            )
