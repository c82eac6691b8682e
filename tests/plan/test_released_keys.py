"""Keys and digests never move: a store's finished work would be computed again."""

import copy
import json
import shutil
from pathlib import Path

import pytest
import yaml

from raybench import Job, __version__
from raybench._keys import digest_files, make_key
from raybench._noise import load_noise
from raybench._plan import make_plan
from raybench._store import Purpose, Store
from raybench._study.resolving.resolver import Resolver
from raybench._systems.pretrained import files
from raybench._training.recipe import Recipe
from tests.studies import DATA

RELEASED = Path(__file__).with_name("released")
KEYS = json.loads((RELEASED / "keys.json").read_text())
OTHER_KEYS = json.loads((RELEASED / "other-keys.json").read_text())
SYSTEMS = Path(__file__).parents[1] / "upgrading" / "format-1-systems"
#: The first release trained these with an old head's weights under other labels' names.
SPOILED = {"sample acme/reversed", "sample acme/other-names"}
OTHER_JOB = yaml.safe_load((RELEASED / "other-kinds.yaml").read_text())
#: As the manual says, these change how a system is asked, and not what it answers.
CHANGES_NO_RESULT = {"timeout", "concurrency", "requests_per_minute", "api_key_env"}
REQUIRED = {"name", "python", "url", "request", "model", "path"}
SETTINGS = [
    (model["name"], setting)
    for benchmark in OTHER_JOB["benchmarks"]
    for model in benchmark["models"]
    for setting in model
    if setting not in REQUIRED
]


@pytest.fixture(scope="module")
def resolved(tmp_path_factory):
    folder = shutil.copytree(DATA, tmp_path_factory.mktemp("released") / "job")
    job = Job.from_yaml(shutil.copy(RELEASED / "job.yaml", folder))
    store = Store(folder / "store").for_writing()
    store.create()
    for path, facts in json.loads((RELEASED / "models.json").read_text()).items():
        pin = {"fingerprint": None, "version": "0.1.0", "facts": facts}
        store.save_pin(make_key("model", path), pin)
    resolver = Resolver(job, store, Purpose.RUN, folder / "scratch")
    with pytest.MonkeyPatch.context() as patch:
        # Only the default recipe and the version of the spell-checker have moved.
        patch.setattr("raybench._systems.encoder.spec.recipe_for", lambda *_: Recipe())
        patch.setattr("raybench._defenses.spellcheck.defense.SPELLCHECK_VERSION", 1)
        plan = make_plan(job, resolver.inputs())
    resolver.save()
    return plan, store


def test_data_digests(resolved):
    datasets = resolved[0].datasets.items()
    digests = {name: [dataset.train.digest, dataset.test.digest] for name, dataset in datasets}
    assert digests == KEYS["digests"]


def test_the_keys_of_the_plan_its_pins_shards_and_predictions(resolved):
    plan, store = resolved
    assert plan.key == KEYS["plan"]
    assert all(store.pin(key) for key in KEYS["pins"] if not key.startswith("noise"))
    assert (sorted(plan.shards), sorted(plan.predictions)) == (KEYS["shards"], KEYS["predictions"])


@pytest.mark.parametrize("name", KEYS["fits"])
def test_a_fit_keeps_its_key_unless_its_old_head_spoiled_it(resolved, name):
    keys = {cell.fit for cell in resolved[0].cells if f"{cell.dataset} {cell.model}" == name}
    assert len(keys) == len(KEYS["fits"][name])
    assert keys & set(KEYS["fits"][name]) == (set() if name in SPOILED else keys)


@pytest.mark.parametrize("kind", KEYS["noises"])
def test_a_noise_keeps_its_identity(kind):
    assert load_noise(kind).identity == KEYS["noises"][kind]


def test_a_folders_digest(tmp_path):
    for name in "vocab.txt", "config.json", "model.safetensors", "README.md":
        (tmp_path / name).write_text(name)
    digest = digest_files(tmp_path / name for name in files.in_folder(tmp_path))
    assert digest == "022663c72fb64f50dfd20aaa1c0f1b878fd7e3a2f67567b31baac29c164bd8cc"


@pytest.fixture(scope="module")
def keys_of(tmp_path_factory):
    """Gives the keys of the fit and the prediction of each model in a job."""
    folder = shutil.copytree(DATA, tmp_path_factory.mktemp("other") / "job")
    shutil.copytree(SYSTEMS / "encoder", folder / "encoder")
    shutil.copy(SYSTEMS / "rules.py", folder)
    store = Store(folder / "store").for_writing()
    store.create()
    # This pin stands in for the Hub.
    facts = {"revision": "6" * 40, "model_type": "gpt2", "is_language_model": True}
    pin = {"fingerprint": None, "version": __version__, "facts": facts}
    store.save_pin(make_key("model", ["acme/decoder", *files.CHAT_TEMPLATES]), pin)

    def keys_of(document):
        (folder / "job.yaml").write_text(yaml.safe_dump(document))
        job = Job.from_yaml(folder / "job.yaml")
        resolver = Resolver(job, store, Purpose.RUN, folder / "scratch")
        plan = make_plan(job, resolver.inputs())
        return {cell.model: [cell.fit, cell.prediction] for cell in plan.cells if cell.test_level}

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MY_KEY", "secret")
        yield keys_of


def test_the_other_kinds_of_system_keep_their_keys(keys_of):
    assert keys_of(OTHER_JOB) == OTHER_KEYS


@pytest.mark.parametrize(("name", "setting"), SETTINGS)
def test_a_setting_is_in_the_key_if_it_can_change_a_result(keys_of, name, setting):
    job = copy.deepcopy(OTHER_JOB)
    for benchmark in job["benchmarks"]:
        benchmark["models"] = [model for model in benchmark["models"] if model["name"] == name]
    job["benchmarks"] = [benchmark for benchmark in job["benchmarks"] if benchmark["models"]]
    del job["benchmarks"][0]["models"][0][setting]
    assert (keys_of(job)[name] == OTHER_KEYS[name]) == (setting in CHANGES_NO_RESULT)
