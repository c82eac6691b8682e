"""The study of docs/method/why-robust.md. It takes about 15 core-minutes.

python -m benchmarks.why_robust --data FOLDER [--store FOLDER] [-o CHART]

The measure was fixed before any score was seen. A model *keeps* its macro F1 at level 10 over that
at level 0. The predictor is the share that its best layer recovers, with the probe's defaults, on
the training texts. The probe predicts if the 95% interval of Spearman's correlation lies above 0.
The growth in tokens, and the share recovered less its control, are given beside it.

That measure is now the probe's `uncentred`. Centring was added after three models' scores had been
seen, for a fault that showed on other text, so both are reported.
"""

import csv
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.ticker import PercentFormatter
from scipy.stats import spearmanr

from benchmarks.in_process import run_here
from benchmarks.options import data_parser
from raybench import Job
from raybench._analysis.intervals import Resampled
from raybench._analysis.results import Results
from raybench._console import out
from raybench._noise import load_noise
from raybench._probe.probing import probe_models
from raybench._probe.recovery import Probe, Recovery
from raybench._report.charts import FAINT, model_styles, style_axes
from raybench._report.plot import add_legend, add_title, as_image, new_figure
from raybench._report.probe import FOOTNOTE, draw_layers, probe_view
from raybench._report.table import Entry
from raybench._report.terminal import show
from raybench._store import Store
from raybench._study.exporting import export_setup

LEVEL = 10
#: Each model's learning rate is a usual one for its size in so short a fit. None was tuned.
MODELS = {
    "FacebookAI/roberta-base": 1e-4,
    "distilbert/distilroberta-base": 1e-4,
    "google-bert/bert-base-cased": 1e-4,
    "google-bert/bert-base-uncased": 1e-4,
    "sentence-transformers/all-MiniLM-L6-v2": 3e-4,
    "sentence-transformers/paraphrase-MiniLM-L3-v2": 3e-4,
    "google/bert_uncased_L-2_H-128_A-2": 2e-3,
    "distilbert/distilbert-base-uncased": 1e-4,
    "distilbert/distilbert-base-cased": 1e-4,
    "distilbert/distilgpt2": 2e-4,
    "albert/albert-base-v2": 5e-5,
}
HARDENED = "sentence-transformers/all-MiniLM-L6-v2"


def write_task(data: Path, folder: Path) -> None:
    """Every sixth intent of BANKING77, since few rows are enough to learn 13 intents well."""
    for name in "train.csv", "test.csv":
        with (data / "intents" / name).open(newline="", encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        intents = sorted({intent for _, intent in rows})[::6]
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *(row for row in rows if row[1] in intents)])


def fine_tune(model: str, protocol: str, folder: Path, store: Store) -> Results:
    files = {split: str(folder / f"{split}.csv") for split in ("train", "test")}
    dataset = {"name": "intents", "task": "classification", "columns": {"label": "category"}}
    job = Job(
        noise={"kind": "keyboard", "levels": [0, LEVEL]},
        protocols=[protocol],
        training={"epochs": 2, "batch_size": 16, "learning_rate": MODELS[model]},
        benchmarks=[{"dataset": dataset | files | {"limit": {"train": 640}}, "models": [model]}],
    )
    return run_here(job, store)


def share_kept(results: Results) -> float:
    [curve] = results.curves
    clean, noisy = curve.mean(0), curve.mean(LEVEL)
    print(f"{curve.name.model}, {curve.name.protocol}: {clean:.3f} to {noisy:.3f}")
    return noisy / clean


def correlation(predictor: list[float], kept: list[float]) -> str:
    """Spearman's, with the 95% interval of a bootstrap over the models."""
    x, y = np.array(predictor), np.array(kept)
    resamples = np.random.default_rng(0).integers(len(x), size=(2000, len(x)))
    # Models that share a tokenizer tie, and a resample of ties alone has no correlation.
    draws = [spearmanr(x[at], y[at]).statistic for at in resamples if np.ptp(x[at])]
    low, high = np.percentile(draws, [2.5, 97.5])
    return f"{spearmanr(x, y).statistic:.2f} ({low:.2f} to {high:.2f})"


def compare(first: Recovery, second: Recovery) -> None:
    def net(model: Recovery) -> Resampled:
        return model.best - model.control[model.best_layer]

    print(f"{first.model} less {second.model}")
    for name, gap in {
        "embeddings": first.recovered[0] - second.recovered[0],
        "best layer": first.best - second.best,
        "best layer, less its control": net(first) - net(second),
        "last layer": first.recovered[-1] - second.recovered[-1],
    }.items():
        print(f"  {name}: {Entry.percent(gap.difference())}")


def report(probe: Probe, kept: list[float]) -> None:
    best = [model.best.observed[0] for model in probe.models]
    controls = [model.control[model.best_layer].observed[0] for model in probe.models]
    print("Rank correlation of the share kept with")
    uncentred = [max(share.observed[0] for share in model.uncentred) for model in probe.models]
    print("  the uncentred share, which was fixed in advance:", correlation(uncentred, kept))
    print("  the share recovered:", correlation(best, kept))
    print("  that, less its control:", correlation(np.subtract(best, controls), kept))
    print("  the growth in tokens:", correlation([m.token_ratio for m in probe.models], kept))


def chart(probe: Probe, kept: list[float], format: str) -> bytes:
    """The layers of the first four models, beside what all of them keep."""
    figure = new_figure(11.5, 5.4)
    left, right = figure.subplots(1, 2)
    names = [model.model.partition("/")[2] for model in probe.models]
    add_legend(left, draw_layers(left, replace(probe, models=probe.models[:4])), names[:4])
    for model, name, share, (colour, marker) in zip(
        probe.models, names, kept, model_styles(names).values(), strict=True
    ):
        point = model.best.observed[0], share
        colour, side, step = (colour, "right", -6) if name in names[:4] else (FAINT, "left", 6)
        right.plot(*point, color=colour, marker=marker)
        right.annotate(name, point, (step, -2), textcoords="offset points", ha=side, size=7.5)
    style_axes(right, "share recovered in the best layer", "share of macro F1 kept")
    right.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    right.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    add_title(right, "What each keeps once fine-tuned", f"13 intents of BANKING77, level {LEVEL}")
    return as_image(figure, FOOTNOTE, format)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--store", help="keep the fits here, so that a rerun goes on")
    parser.add_argument("-o", type=Path, default="why-robust.png", help="the chart")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, store = Path(scratch), Store(options.store or Path(scratch, "store"))
        write_task(options.data, folder)
        kept = [share_kept(fine_tune(model, "clean", folder, store)) for model in MODELS]
        for protocol in "clean", "hardened":
            share_kept(results := fine_tune(HARDENED, protocol, folder, store))
            export_setup(results, {}, folder / protocol)
        models = [*MODELS, str(folder / "clean"), str(folder / "hardened")]
        probe = probe_models(folder / "train.csv", models, load_noise(), LEVEL)
    show(probe_view(probe).tables, out)
    roberta, distilled, cased, uncased, *_, clean, hardened = probe.models
    for pair in (roberta, uncased), (roberta, distilled), (cased, uncased), (hardened, clean):
        compare(*pair)
    pretrained = replace(probe, models=probe.models[: len(MODELS)])
    report(pretrained, kept)
    options.o.write_bytes(chart(pretrained, kept, options.o.suffix[1:]))


if __name__ == "__main__":
    main()
