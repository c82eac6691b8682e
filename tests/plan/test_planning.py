import json
from collections import Counter
from dataclasses import replace

import pytest

from raybench import InputError, Job
from raybench._analysis.results import Results
from raybench._data import Dataset, Split
from raybench._job import dataset_entries, named_noises
from raybench._noise import load_noise
from raybench._plan import from_json, make_plan, to_json
from raybench._store import Store
from raybench._study.preparing import to_do
from raybench._systems.pretrained.facts import ModelFacts
from tests.planning import inputs_of

BERT = ModelFacts("abc", "bert", files=("config.json",), size=100)
OWN = {"name": "own", "task": "classification", "train": "a.csv", "test": "b.csv"}


def plan_of(dataset=OWN, models=("m",), facts=BERT, digest="d", **keys):
    job = Job(benchmarks=[{"dataset": dataset, "models": list(models)}], **keys)
    [benchmark] = dataset_entries(job)
    train, test = (Split(10, 1000, digest + side, 1, ("no", "yes")) for side in "01")
    data = Dataset(train, test, ("text", "text_pair"), ())
    noises = {
        name: load_noise(noise.kind, noise.layout, noise.per).identity
        for name, noise in named_noises(job.noise).items()
    }
    return make_plan(job, inputs_of(job, {benchmark.spec.name: data}, noises, lambda path: facts))


def test_all_four_protocols_need_seven_fits():
    plan = plan_of(protocols=["matched", "clean", "mixed", "matrix"])
    assert len(plan.fits) == 7
    cells = Counter(cell.protocol for cell in plan.cells)
    assert cells == {"matched": 6, "clean": 6, "mixed": 6, "matrix": 36}
    assert {cell.train_level for cell in plan.cells if cell.protocol == "mixed"} == {None}
    assert Counter(shard.split for shard in plan.shards.values()) == {"train": 7, "test": 6}


def test_level_zero_is_one_fit_whatever_the_noise():
    assert (
        len(plan_of(noise=[{"kind": kind, "levels": [0, 5]} for kind in ("ocr", "swap")]).fits) == 3
    )


def test_a_defence_needs_no_new_fit():
    plan = plan_of(defenses=["none", "spellcheck"])
    assert plan.fits == plan_of().fits
    assert len(plan.predictions) == 12


def test_models_share_shards():
    assert plan_of(models=["m", "n"]).shards == plan_of().shards


def test_adding_a_level_or_a_seed_keeps_the_other_keys():
    before = set(plan_of(noise={"levels": [0, 5]}).fits)
    assert before < set(plan_of(noise={"levels": [10, 5.0, 0]}, seeds=[1, 0]).fits)


@pytest.mark.parametrize(
    "change",
    [
        {"name": "another"},
        {"dataset": OWN | {"name": "renamed", "train": "moved.csv"}},
        {"models": [{"name": "renamed", "path": "moved"}]},
        {"resources": {"workers_per_trial": 4}},
        {"training": {"beams": 4}},
        {"noise": {"fields": ["text_pair", "text"]}},
    ],
)
def test_what_changes_no_result_changes_no_key(change):
    assert list(plan_of(**change).fits) == list(plan_of().fits)


@pytest.mark.parametrize(
    "change",
    [
        {"digest": "other data"},
        {"facts": replace(BERT, revision="def")},
        {"seeds": [1]},
        *(
            {"training": {key: 9}}
            for key in ("epochs", "learning_rate", "batch_size", "max_length")
        ),
        {"training": {"precision": "fp32"}},
        *({"noise": {"levels": [5], **how}} for how in ({"per": "letters"}, {"layout": "azerty"})),
        {"noise": {"levels": [5], "fields": ["text"]}},
    ],
)
def test_what_changes_a_result_changes_its_key(change):
    assert not set(plan_of(**change).fits) & set(plan_of().fits)


def test_a_model_that_is_only_tested_is_one_fit_listed_under_clean():
    trained = replace(BERT, trained_heads=("class",), outputs=("YES", "NO"))
    plan = plan_of(models=[{"path": "m", "finetune": False}], facts=trained, seeds=[0, 1])
    [fit] = plan.fits.values()
    assert (fit.train, fit.seed, fit.system.labels) == (None, None, ("yes", "no"))
    assert {cell.protocol for cell in plan.cells} == {"clean"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dataset": OWN | {"task": "summarization"}}, "a bert model cannot do summarization"),
        ({"models": [{"path": "m", "finetune": False}]}, "no trained head"),
        ({"facts": replace(BERT, model_type="t5"), "training": {"precision": "fp16"}}, "overflows"),
        ({"noise": {"fields": ["texts"]}}, "Did you mean 'text'?"),
    ],
)
def test_what_cannot_work_is_refused(change, message):
    with pytest.raises(InputError) as caught:
        plan_of(**change)
    assert message in str(caught.value)


def test_fields_may_name_a_column():
    plan = plan_of(OWN | {"columns": {"text_pair": "reply"}}, noise={"fields": "reply"})
    assert {shard.typos.fields for shard in plan.shards.values() if shard.typos} == {("text_pair",)}


def test_the_papers_figures_appear_only_under_its_conditions():
    def figures(models=("bert",), per="letters", **keys):
        plan = plan_of("stsb", models, noise={"per": per, "levels": [0, 7, 25]}, **keys)
        return [cell.paper and round(cell.paper, 3) for cell in plan.cells]

    assert figures() == [0.896, None, 0.355]
    for change in {"per": "characters"}, {"protocols": ["clean"]}, {"models": ["other"]}:
        assert figures(**change) == [None] * 3


def test_the_noisiest_fit_starts_first(tmp_path):
    plan = plan_of()
    order = [plan.trained_on(trial.key) for trial in to_do(Results.read(plan, Store(tmp_path)))]
    assert (order[0], order[-1]) == ("keyboard 25", "clean")


def test_a_saved_plan_comes_back_the_same():
    plan = plan_of(
        protocols=["mixed", "matrix"], defenses=["spellcheck"], noise={"levels": [0, 2.5]}
    )
    assert from_json(json.loads(json.dumps(to_json(plan)))) == plan
