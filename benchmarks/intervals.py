"""How often the 95% intervals hold the truth, in simulated studies. Takes about 20 minutes.

python -m benchmarks.intervals
"""

import argparse

from tests.analysis.simulation import Study

#: Each study, with the counts of seeds to try.
STUDIES = [
    (Study("qa"), (1, 2, 3, 5)),
    (Study("qa", spread=0.1), (1, 2, 3, 5)),
    (Study("qa", spread=0.4), (2, 3, 5)),
    (Study("qa", trained=False), (3,)),
    *((Study(task), (1,)) for task in ("classification", "regression", "ner", "summarization")),
    (Study("classification", spread=0.1), (3,)),
    (Study("classification", examples=50, classes=2), (1,)),
]
#: These are slower, and get half the trials.
SMALL_CLASSES = [
    (Study("classification", classes=20), (1,)),
    (Study("classification", classes=77), (1, 3)),
    (Study("classification", classes=77, spread=0.1), (3,)),
    (Study("classification", classes=77, skill=0), (1,)),
    (Study("classification", classes=75, stratified=True), (1,)),
    (Study("classification", classes=150), (1,)),
    (Study("classification", examples=900, classes=300), (1,)),
    (Study("classification", classes=2, skew=4), (1,)),
    (Study("classification", classes=77, skew=1), (1,)),
    (Study("classification", classes=20, skew=1.5, mistakes="any"), (1,)),
    (Study("classification", classes=77, skew=1, mistakes="any"), (1,)),
    (Study("classification", examples=1000, classes=77, skew=1, mistakes="any"), (1,)),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    print("seeds  score  difference  equals called different  study")
    report(STUDIES, trials)
    report(SMALL_CLASSES, trials // 2)


def report(studies: list[tuple[Study, tuple[int, ...]]], trials: int) -> None:
    for study, seeds in studies:
        for count, (score, gap, different) in study.coverage(seeds, trials).items():
            print(f"{count:5} {score:6.1%} {gap:11.1%} {different:24.1%}  {study}", flush=True)


if __name__ == "__main__":
    main()
