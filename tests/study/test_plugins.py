"""A user's own noise and metric, on a function whose answers are known."""

import json

import pytest
import yaml

import raybench
from raybench._errors import AnswerError
from raybench._store import Store
from raybench._study.reading import read_results
from raybench._tracking.client import tracking_uri
from tests.studies import invoke, mlflow_runs, run_here

pytestmark = pytest.mark.long

TEXTS = [f"{word} number {n:02}" for n in range(10) for word in ("pay", "map")]
BOT = "def intent(texts): return ['pay' if 'pay' in text else 'map' for text in texts]"
# At level k, the first k texts lose their first letter. Half of those are about paying.
NOISE = """
import helper
def clip(texts, level, seed):
    assert level > 0
    with open("calls", "a") as file:
        print(level, seed, file=file)
    return [helper.clip(text) if at < level else text for at, text in enumerate(texts)]
"""
SCORE = "def money(golds, answers): return [10 if g == a else -5 for g, a in zip(golds, answers)]"
CLIP = {"name": "clip", "python": "noise.py:clip", "levels": [0, 4, 8]}
MONEY = {"python": "score.py:money"}


@pytest.fixture
def job(tmp_path):
    (tmp_path / "test.csv").write_text("text,label\n" + "".join(f"{t},{t[:3]}\n" for t in TEXTS))
    (tmp_path / "helper.py").write_text("def clip(text): return text[1:]")
    for name, code in ("bot", BOT), ("noise", NOISE), ("score", SCORE):
        (tmp_path / f"{name}.py").write_text(code)

    def write(noise=CLIP, metrics=(MONEY,), model="bot.py:intent", dataset=(), **keys):
        data = {"name": "d", "task": "classification", "test": "test.csv", **dict(dataset)}
        data |= {"metrics": list(metrics)} if metrics else {}
        keys |= {"noise": noise, "benchmarks": [{"dataset": data, "models": [{"python": model}]}]}
        (tmp_path / "job.yaml").write_text(yaml.safe_dump(keys))
        return tmp_path / "job.yaml"

    return write


def run(path):
    return run_here(path, path.parent / "store")


def stored(path):
    return raybench.load_results(path, path.parent / "store")


def by_level(rows, metric):
    return {row["test_level"]: row["value"] for row in rows if row["metric"] == metric}


def test_they_reach_the_rows_the_checks_and_mlflow(job, tmp_path):
    checks = [{"noise": "clip", "level": 4, "metric": "money", "max_drop": 1}]
    rows = raybench.run(path := job(checks=checks, seeds=[7]), tmp_path / "store")
    assert by_level(rows, "accuracy") == {0: 1, 4: 0.9, 8: 0.8}
    assert by_level(rows, "money") == {0: 10, 4: 8.5, 8: 7}
    assert {row["noise"] for row in rows} == {"clip"}
    realised = {row["test_level"]: row["realised_level"] for row in rows}
    assert realised == pytest.approx({k: 100 * k / len("".join(TEXTS)) for k in (0, 4, 8)})
    assert sorted((tmp_path / "calls").read_text().splitlines()) == ["4 7", "8 7"]
    assert stored(path) == rows

    checked = invoke("check", path)
    assert checked.exit_code == 1
    assert "money drop 1.5" in checked.output
    [curve] = mlflow_runs(tracking_uri(Store(tmp_path / "store")), "job", "curve")
    # A run shows each metric at its highest level.
    assert curve.data.metrics["money"] == 7


def test_a_metric_has_an_interval_and_needs_no_labels(job):
    [curve] = run(job(dataset={"unlabelled": True})).curves
    loss = curve.on("money").loss(8)
    assert loss.value == pytest.approx(3)
    assert 0 < loss.low < 3 < loss.high


def test_results_are_read_without_the_functions(job, tmp_path):
    rows = run(path := job()).rows()
    for code in tmp_path.glob("*.py"):
        code.unlink()
    assert stored(path) == rows


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("noise.py", NOISE.replace("helper.clip(text)", "text + '!'")),
        ("helper.py", "def clip(text): return text + '!'"),
    ],
)
def test_a_changed_noise_makes_new_results(job, tmp_path, name, code):
    before, original = run(path := job()).rows(), (tmp_path / name).read_text()
    (tmp_path / name).write_text(code)
    assert by_level(stored(path), "accuracy") == {0: 1}
    assert by_level(run(path).rows(), "accuracy") == {0: 1, 4: 1, 8: 1}
    (tmp_path / name).write_text(original)
    assert stored(path) == before


def test_a_new_or_changed_metric_scores_the_stored_answers(job, tmp_path, capsys):
    run(job(metrics=()))
    predictions = set(tmp_path.glob("store/fits/*/*/predictions/*/*"))
    assert by_level(run(path := job()).rows(), "money")[0] == 10
    (tmp_path / "score.py").write_text(SCORE.replace("10", "20"))
    assert not by_level(stored(path), "money")
    assert "score.py has changed since this job ran" in capsys.readouterr().err
    assert by_level(run(path).rows(), "money")[0] == 20
    assert set(tmp_path.glob("store/fits/*/*/predictions/*/*")) == predictions


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("[str(1 / (t != 'map number 03')) for t in texts]", "ZeroDivisionError.*'map number 03'"),
        ("[None if '07' in t else t for t in texts]", "None for text 'pay number 07'.*not a text"),
        ("texts[1:]", "returned a list of 0 for a list of 1"),
    ],
)
def test_a_noise_that_fails_is_named_with_the_example(job, tmp_path, body, message):
    (tmp_path / "noise.py").write_text(f"def clip(texts, level, seed): return {body}")
    with pytest.raises(AnswerError, match=rf"the noise clip \(noise.py:clip\) failed.*{message}"):
        run(job())


def test_a_metric_that_fails_loses_no_other_score(job, tmp_path):
    code = "def nan(golds, answers): return [float('nan') if g != a else 1 for g, a in zip(golds, answers)]"  # noqa: E501
    (tmp_path / "bad.py").write_text(code)
    path = job(metrics=[{"python": "bad.py:nan"}, MONEY])
    with pytest.raises(RuntimeError, match=r"the metric nan .* nan for gold 'pay', answer 'map'"):
        raybench.run(path, tmp_path / "store")
    assert by_level(stored(path), "money") == {0: 10, 4: 8.5, 8: 7}
    assert by_level(stored(path), "nan") == {0: 1}


def test_a_noise_that_changes_nothing_gets_a_warning(job, tmp_path, capsys):
    (tmp_path / "noise.py").write_text("def clip(texts, level, seed): return texts")
    run(job())
    assert "level 4 got 0% of its edits" in capsys.readouterr().err


def test_entities_follow_words_that_a_noise_adds(job, tmp_path):
    (tmp_path / "test.conll").write_text("we O\nsaw O\nAda B-PER\nByron I-PER\ntoday O\n\n" * 3)
    (tmp_path / "noise.py").write_text(
        "def clip(texts, level, seed): return [t.replace('saw', 'um 😀 saw') for t in texts]"
    )
    (tmp_path / "bot.py").write_text(
        "def tag(texts): return [[{'Ada': 'B-PER', 'Byron': 'I-PER'}.get(w, 'O') for w in t] "
        "for t in texts]"
    )
    path = job(metrics=(), model="bot.py:tag", dataset={"task": "ner", "test": "test.conll"})
    assert by_level(run(path).rows(), "f1") == {0: 1, 4: 1, 8: 1}
    results = read_results(raybench.Job.from_yaml(path), tmp_path / "store")
    [gold, *_] = results.store.table(results.all[-1].prediction)["gold"].to_pylist()
    assert gold == ["O", "O", "O", "O", "B-PER", "I-PER", "O"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"noise": CLIP | {"search": "worst"}}, "`search` is for a built-in kind"),
        ({"noise": CLIP | {"python": "nose.py:clip"}}, "there is no nose.py"),
        ({"noise": [CLIP, {"name": "clip"}]}, "two entries have one name"),
        ({"noise": {"timeout": 5}}, "`timeout` is for a function"),
        ({"metrics": [MONEY | {"name": "accuracy"}]}, "'accuracy' is already a metric's name"),
        ({"metrics": [{"name": "money"}]}, r"metrics\[0\].python: this key is required"),
    ],
)
def test_a_faulty_entry_is_refused(job, keys, message):
    with pytest.raises(raybench.InputError, match=message):
        run(job(**keys))


def test_ray_gives_the_rows_that_this_process_gives(job, tmp_path, monkeypatch):
    path = job(noise=[CLIP, {"kind": "people", "levels": [0, 20]}])
    here = raybench.run(path, tmp_path / "here")
    monkeypatch.setenv("RAY_ADDRESS", "local")
    assert raybench.run(path, tmp_path / "ray") == here
    for name, used_ray in ("here", False), ("ray", True):
        [manifest] = tmp_path.glob(f"{name}/fits/*/*/manifest.json")
        assert ("ray" in json.loads(manifest.read_text())["record"]["versions"]) == used_ray
