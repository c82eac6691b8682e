import pytest

from raybench import InputError, Job
from raybench._job import dataset_entries, folder_of, named_noises
from raybench._store import Purpose, Store
from raybench._study.resolving.resolver import Resolver

MINIMAL = "benchmarks:\n  - {dataset: sst2, models: [bert]}\n"
OWN = "{name: own, task: classification, train: a.csv, test: b.csv}"


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "study.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Job.from_yaml(path)

    return load


def test_defaults(load):
    job = load(MINIMAL)
    assert (job.name, job.protocols, job.model_dump()["defenses"], job.seeds) == (
        "study",
        ["matched"],
        ["none"],
        [0],
    )
    assert [(noise.kind, noise.levels) for noise in job.noise] == [
        ("keyboard", [0, 5, 10, 15, 20, 25])
    ]


def test_yaml_does_not_turn_words_and_names_into_other_things(load):
    model = "{name: 1.10, path: m, finetune: false, labels: {0: no, LABEL_1: 007}}"
    job = load(
        "name: no\ntraining: {learning_rate: 2e-5}\nnoise: {levels: [0, 2.5, 10.0]}\n"
        f"benchmarks: [{{dataset: sst2, models: [{model}]}}]"
    )
    [model] = job.benchmarks[0].models
    assert (job.name, model.name, model.finetune) == ("no", "1.10", False)
    assert model.labels == {"0": "no", "LABEL_1": "007"}
    assert job.training.learning_rate == 2e-5
    assert list(map(repr, job.noise[0].levels)) == ["0", "2.5", "10"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_job(load, encoding):
    text = "name: café\n" + MINIMAL
    assert load(text.replace("\n", "\r\n").encode(encoding)) == load(text)


def systems_of(job):
    store = Store(folder_of(job) / "store")
    return list(Resolver(job, store, Purpose.READ, folder_of(job)).inputs().systems.values())


def test_the_benchmark_overrides_the_job_which_overrides_the_catalogue(load):
    job = load(
        "training: {epochs: 7, batch_size: 4, beams: 2}\n"
        "benchmarks: [{dataset: imdb, models: bert, training: {epochs: 1}}]"
    )
    [model] = systems_of(job)
    assert (model.recipe.epochs, model.recipe.batch_size, model.settings.max_length) == (1, 4, 512)
    assert model.beams is None


def test_bert_is_cased_for_entities(load):
    job = load(
        "benchmarks: [{dataset: conll2003, models: [bert]}, {dataset: sst2, models: [bert]}]"
    )
    paths = [system.about.source for system in systems_of(job)]
    assert paths == ["google-bert/bert-base-cased", "google-bert/bert-base-uncased"]


def test_paths_are_relative_to_the_job_file(load, tmp_path):
    [benchmark] = dataset_entries(load(f"benchmarks: [{{dataset: {OWN}, models: [models/m]}}]"))
    assert benchmark.source.train == tmp_path / "a.csv"


def test_a_catalogue_data_set_can_be_pointed_at_files(load, tmp_path):
    job = load("benchmarks: [{dataset: {name: stsb, train: t.tsv, test: d.tsv}, models: [bert]}]")
    [benchmark] = dataset_entries(job)
    assert (benchmark.task.name, benchmark.source.hub) == ("regression", None)
    assert "score" in benchmark.source.aliases["label"]


def test_noises_of_one_kind_are_named_by_what_sets_them_apart(load):
    job = load("noise: [{layout: qwertz}, {layout: azerty}, {kind: ocr}]\n" + MINIMAL)
    assert list(named_noises(job.noise)) == ["keyboard (qwertz)", "keyboard (azerty)", "ocr"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("trainng: {}\n" + MINIMAL, "trainng: unknown key. Did you mean 'training'?"),
        ("training: {epoch: 1}\n" + MINIMAL, "training.epoch: unknown key. Did you mean 'epochs'?"),
        ("noise: {levels: [0, 101]}\n" + MINIMAL, "levels[1]: level 101.0 is out of range"),
        ("noise: {levels: [0.05]}\n" + MINIMAL, "more than one decimal"),
        ("noise: {levels: []}\n" + MINIMAL, "the list is empty"),
        ("noise: {kind: keybord}\n" + MINIMAL, "Did you mean 'keyboard'?"),
        ("noise: [{levels: [5]}, {levels: [9]}]\n" + MINIMAL, "differ only in their levels"),
        ("protocols: [match]\n" + MINIMAL, "Did you mean 'matched'?"),
        ("training: {learning_rate: .nan}\n" + MINIMAL, "training.learning_rate"),
        ("training: {epochs: 0}\n" + MINIMAL, "training.epochs: 0 should be greater than 0"),
        ("checks: [{level: 5}]\n" + MINIMAL, "Add `max_drop`, `min_score` or `baseline`"),
        ("name: x\n", "benchmarks: this key is required"),
        ("benchmarks: [{dataset: sst, models: [bert]}]", "Did you mean 'sst2'?"),
        ("benchmarks: [{dataset: {name: x, test: a.csv}, models: [bert]}]", "`task` is required"),
        ("benchmarks: [{dataset: sst2, models: [bert, bert]}]", "two models called 'bert'"),
        ("benchmarks: [{dataset: {name: sst2, columns: {txt: a}}, models: [m]}]", "mean 'text'?"),
        ("benchmarks: [{dataset: {name: sst2, hub: a, test: b}, models: [m]}]", "not both"),
        ("benchmarks: [{dataset: {name: sst2, encoding: ansi-x}, models: [m]}]", "cp1252"),
        ("benchmarks: [{dataset: sst2, models: [{path: m, labels: {a: b}}]}]", "finetune: false"),
        ("seeds: [0]\nseeds: [1]\n" + MINIMAL, "line 2 repeats the key 'seeds'"),
        ("name: x\n\tseeds: [0]\n", "line 2 is not valid YAML"),
        ("name: !!python/object/apply:os.getcwd []\n" + MINIMAL, "line 1 is not valid YAML"),
        ("name: café\n".encode("cp1252"), "Save the file as UTF-8"),
        ("", "this is not a job"),
        pytest.param("# " + "x" * 300_000, "at most 250,000 bytes", id="long"),
        pytest.param(BOMB, "with its aliases written out", id="aliases"),
        ("a: &a [*a]\n", "with its aliases written out"),
        pytest.param("a: " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param(f"seeds: {list(range(2000))}\n" + MINIMAL, "12,000 fits", id="fits"),
        pytest.param(
            f"protocols: [matrix]\nnoise: {{levels: {[n / 10 for n in range(400)]}}}\n" + MINIMAL,
            "160,000 cells",
            id="cells",
        ),
    ],
)
def test_a_fault_names_the_file_the_field_and_the_fix(load, content, message):
    with pytest.raises(InputError, match=r"study\.yaml: ") as caught:
        load(content)
    assert message in str(caught.value)


def test_all_faults_are_reported_at_once(load):
    with pytest.raises(InputError, match=r"3 faults:(\n  .+){3}$"):
        load("sedes: [1]\nnoise: {levels: [200]}\ndefenses: [spelcheck]\n" + MINIMAL)


def test_a_job_made_in_python_is_held_to_the_same_rules():
    with pytest.raises(InputError, match="Did you mean 'seeds'"):
        Job(benchmarks=[{"dataset": "sst2", "models": ["bert"]}], seed=[1])


def test_fine_tuning_needs_training_data(load):
    job = load("benchmarks: [{dataset: {name: sst2, test: dev.tsv}, models: [bert]}]")
    with pytest.raises(InputError, match="finetune: false"):
        dataset_entries(job)
