"""Probing several models on one file. Nothing is stored."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from raybench._activity import stage
from raybench._data import each_text
from raybench._errors import InputError
from raybench._noise import Noise
from raybench._probe.recovery import Probe, measure
from raybench._probe.sample import choose_texts, make_sample
from raybench._schema import locate
from raybench._store import Pins, Purpose, Store
from raybench._systems.base import Request
from raybench._systems.pretrained.facts import ModelFacts
from raybench._systems.pretrained.resolving import Pretrained, find_pretrained
from raybench._systems.worker import Worker
from raybench._tasks import TASKS

_HUB_ID = re.compile(r"[\w.-]+(/[\w.-]+)?")


def probe_models(
    file: Path,
    models: Sequence[str],
    noise: Noise,
    level: float,
    column: str | None = None,
    encoding: str | None = None,
) -> Probe:
    texts = choose_texts(each_text(file, column, encoding))
    with _blaming(str(file)):
        sample = make_sample(texts, noise, level)
    with TemporaryDirectory(prefix="raybench-") as scratch:
        worker = Worker(Store(Path(scratch, "store")), Path(scratch))
        # All are found first, so that a wrong name is refused before any model runs.
        found = {name: _find(name, worker.store) for name in models}
        # Imported late, because torch takes seconds to import.
        from raybench._systems.word_vectors import WordVectors

        recoveries = []
        for name, (model, facts) in found.items():
            stage(f"Probing {name}")
            with (
                _blaming(name),
                closing(WordVectors(model.fetch(worker), facts, worker)) as vectors,
            ):
                recoveries.append(measure(name, vectors, sample))
    return Probe(noise.kind, level, sample, recoveries)


def _find(name: str, store: Store) -> tuple[Pretrained, ModelFacts]:
    pins = Pins(store, "probe", Purpose.RUN)
    # The task only decides which BERT `bert` stands for.
    request = Request(TASKS["classification"], dataset=None, training={}, folder=Path(), pins=pins)
    with _blaming(name):
        path = locate(Path(), name)
        if not path.is_dir() and (path.exists() or not _HUB_ID.fullmatch(name)):
            raise InputError(
                "it is neither a folder nor a Hub id. The probe looks inside a transformer, so it "
                "needs the files that `save_pretrained` writes."
            )
        model, facts = find_pretrained(name, None, request)
    assert facts
    return model, facts


@contextmanager
def _blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
