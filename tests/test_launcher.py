"""`ray up cluster/aws.yaml`, through Ray's own launcher. AWS and SSH are mocked: nothing is run."""

import json
import re
import subprocess

import pytest
import yaml
from ray.autoscaler._private import commands
from ray.autoscaler._private.aws import config as aws
from ray.autoscaler._private.util import prepare_config
from ray.autoscaler.node_provider import NodeProvider

from tests.studies import ROOT

CONFIG, DOCKERFILE = ROOT / "cluster" / "aws.yaml", ROOT / "cluster" / "Dockerfile"


class Cloud(NodeProvider):
    """It has room for one node."""

    def __init__(self):
        super().__init__({}, "raybench")
        self.tags = {}

    def create_node(self, node_config, tags, count):
        self.tags = dict(tags)

    def non_terminated_nodes(self, tag_filters):
        return ["head"] if self.tags else []

    def node_tags(self, node_id):
        return dict(self.tags)

    def set_node_tags(self, node_id, tags):
        self.tags |= tags

    def is_terminated(self, node_id):
        return False

    def internal_ip(self, node_id):
        return "127.0.0.1"


class Head:
    """Stands in for `subprocess`. It answers each SSH command as a node with our image would."""

    def __init__(self):
        dockerfile = DOCKERFILE.read_text().replace("\\\n", "")
        self.image_variables = " ".join(re.findall(r"^ENV (.*)", dockerfile, re.MULTILINE)).split()
        self.home = "/home/" + re.search(r"^USER (\w+)", dockerfile, re.MULTILINE)[1]
        self.mounts, self.ray_is_running, self.starts = None, False, []

    def check_call(self, arguments, **options):
        self.check_output(arguments)

    def check_output(self, arguments, **options):
        line = " ".join(arguments)
        if "docker run" in line:
            self.mounts = re.findall(r" -v \S+:(\S+)", line)
        elif "ray stop" in line:
            self.ray_is_running = False
        elif "ray start" in line:
            if self.ray_is_running:
                raise subprocess.CalledProcessError(1, "Ray is already running")
            self.ray_is_running = True
            self.starts.append(line)
        answers = {
            "command -v docker": "/usr/bin/docker",
            ".Config.Env": json.dumps(self.image_variables),
            ".State.Running": json.dumps(self.mounts is not None),
            ".Config.Image": cluster()["docker"]["image"],
            ".Mounts": json.dumps([{"Destination": path} for path in self.mounts or ()]),
            "printenv HOME": self.home,
            "/proc/meminfo": "MemAvailable: 16000000 kB",
        }
        return next((answer for asked, answer in answers.items() if asked in line), "").encode()


def cluster():
    return yaml.safe_load(CONFIG.read_text())


@pytest.fixture
def ray_up(tmp_path, monkeypatch):
    (token := tmp_path / "token").touch(0o600)
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(token))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Ray would keep the token for the rest of this process.
    monkeypatch.setattr(commands, "load_or_create_cluster_token", lambda: "token")
    cloud, head = Cloud(), Head()

    def up():
        commands.get_or_create_head_node(
            prepare_config(cluster()),
            printable_config_file=str(CONFIG),
            no_restart=False,
            restart_only=False,
            yes=True,
            override_cluster_name=None,
            _provider=cloud,
            _runner=head,
        )
        return head

    return up


def test_the_head_starts_with_its_token_and_its_settings_in_its_users_home(ray_up):
    head = ray_up()
    assert head.mounts == [f"{head.home}/.ray/auth_token"]
    [start] = head.starts
    assert "docker exec" in start
    assert f"--autoscaling-config={head.home}/ray_bootstrap_config.yaml" in start


def test_a_second_launch_restarts_the_running_head(ray_up):
    ray_up()
    assert len(ray_up().starts) == 2


def test_ray_never_falls_back_on_its_own_old_machine_image():
    aws._check_ami(config := cluster())
    images = {kind["node_config"]["ImageId"] for kind in config["available_node_types"].values()}
    assert images.isdisjoint(aws.DEFAULT_AMI.values())
