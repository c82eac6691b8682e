"""The jobs, docs and cluster files that we ship are valid, and agree with the code."""

import json
import re
import subprocess
from importlib.resources import files

import jsonschema
import pytest
import yaml

from docs import generate
from raybench import Job
from raybench._job import dataset_entries
from tests.studies import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
JOBS = sorted([*ROOT.glob("jobs/*.yaml"), ROOT / "raybench" / "_demo" / "job.yaml"])


def job_snippets():
    """Every YAML block but those that are CI workflows."""
    for page in PAGES:
        blocks = re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        for number, block in enumerate(blocks):
            if "runs-on:" not in block:
                yield pytest.param(block, id=f"{page.name}-{number}")


@pytest.mark.parametrize("path", JOBS, ids=lambda path: path.name)
def test_a_shipped_job_is_valid_and_begins_with_its_command(path):
    assert dataset_entries(Job.from_yaml(path))
    assert path.read_text().startswith((f"# raybench run jobs/{path.name}\n", "# raybench demo\n"))


@pytest.mark.parametrize("snippet", list(job_snippets()))
def test_a_job_in_the_docs_is_valid(snippet, tmp_path):
    if "benchmarks:" not in snippet:
        snippet += "benchmarks: [{dataset: sst2, models: [bert]}]"
    (tmp_path / "job.yaml").write_text(snippet)
    assert dataset_entries(Job.from_yaml(tmp_path / "job.yaml"))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings
            ]


def test_the_reference_pages_are_current():
    for path, text in generate.pages().items():
        assert path.read_text() == text, "run `make docs`"


def cluster_file(name):
    return yaml.safe_load((ROOT / "cluster" / name).read_text())


def test_the_aws_cluster_is_valid_closed_and_scales_from_zero():
    config = cluster_file("aws.yaml")
    jsonschema.validate(
        config, json.loads((files("ray") / "autoscaler/ray-schema.json").read_text())
    )
    assert (config["auth_mode"], config["provider"]["use_internal_ips"]) == ("token", True)
    kinds = config["available_node_types"]
    assert all(kind["node_config"]["SecurityGroupIds"] for kind in kinds.values())
    assert not any(kind.get("min_workers") for kind in kinds.values())
    assert config["max_workers"] == kinds["cpu"]["max_workers"] + kinds["gpu"]["max_workers"]


def test_no_cluster_file_names_a_release_of_the_image():
    """It would soon be an old one."""
    texts = [path.read_text() for path in (ROOT / "cluster").iterdir() if path.is_file()]
    assert set(re.findall(r"REGISTRY/raybench:(\S+)", "".join(texts))) == {"VERSION"}


def kubernetes_objects():
    objects = yaml.safe_load_all((ROOT / "cluster" / "rayjob.yaml").read_text())
    return {found["kind"]: found for found in objects}


def test_every_pod_runs_as_the_service_account():
    objects = kubernetes_objects()
    cluster = objects["RayJob"]["spec"]["rayClusterSpec"]
    groups = [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]
    accounts = {group["template"]["spec"].get("serviceAccountName") for group in groups}
    assert accounts == {objects["ServiceAccount"]["metadata"]["name"]}


def test_kuberays_autoscaler_finds_cpu_and_gpu_workers_that_start_from_zero():
    from ray.autoscaler._private.kuberay import autoscaling_config

    cluster = {
        "metadata": {"name": "raybench", "namespace": "default"},
        "spec": kubernetes_objects()["RayJob"]["spec"]["rayClusterSpec"],
    }
    config = autoscaling_config._derive_autoscaling_config_from_ray_cr(cluster)
    found = {
        name: (kind["min_workers"], kind["resources"]["CPU"], kind["resources"].get("GPU", 0))
        for name, kind in config["available_node_types"].items()
    }
    assert found == {"headgroup": (0, 0, 0), "cpu": (0, 14, 0), "gpu": (0, 16, 4)}


def test_the_ray_job_keeps_its_token_and_the_tested_ray():
    cluster = kubernetes_objects()["RayJob"]["spec"]["rayClusterSpec"]
    assert cluster["authOptions"] == {"mode": "token"}
    assert f"\nray=={cluster['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()


def test_the_mlflow_server_is_published_only_on_loopback_by_default():
    services = cluster_file("mlflow.compose.yaml")["services"].values()
    ports = [port for service in services for port in service.get("ports", ())]
    assert ports == ["${MLFLOW_ADDRESS:-127.0.0.1}:5000:5000"]


def test_the_mlflow_server_lets_in_its_own_pages_at_a_private_address(monkeypatch):
    from flask import Flask
    from mlflow.server.security import init_security_middleware

    name = "MLFLOW_SERVER_CORS_ALLOWED_ORIGINS"
    setting = cluster_file("mlflow.compose.yaml")["services"]["mlflow"]["environment"].get(name, "")
    # Compose fills in variables as a shell does.
    expand = f'MLFLOW_URL= MLFLOW_ADDRESS=10.1.2.3; printf %s "{setting}"'
    monkeypatch.setenv(name, subprocess.check_output(expand, shell=True, text=True))
    app, search = Flask(__name__), "/ajax-api/2.0/mlflow/runs/search"
    app.post(search)(lambda: "{}")
    init_security_middleware(app)

    def status(origin):
        headers = {"Host": "10.1.2.3:5000", "Origin": origin}
        return app.test_client().post(search, headers=headers).status_code

    assert (status("http://10.1.2.3:5000"), status("http://10.9.9.9:5000")) == (200, 403)


def test_the_ci_recipe_saves_a_cache_that_pull_requests_can_restore():
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/guides/ci.md").read_text(), re.DOTALL)
    [workflow] = (yaml.load(block, yaml.BaseLoader) for block in blocks if "runs-on:" in block)
    assert workflow["on"] == {"pull_request": "", "push": {"branches": ["main"]}}
