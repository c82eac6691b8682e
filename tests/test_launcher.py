"""`ray up cluster/aws.yaml`, through Ray's own launcher. AWS and SSH are mocked: nothing is run."""

import json
import re
import subprocess
from types import SimpleNamespace

import pytest
import yaml
from botocore.exceptions import ClientError
from botocore.validate import validate_parameters
from ray.autoscaler._private import commands
from ray.autoscaler._private.aws import config as aws
from ray.autoscaler._private.providers import _get_node_provider_cls
from ray.autoscaler._private.util import prepare_config
from ray.autoscaler.node_launch_exception import NodeLaunchException
from ray.autoscaler.node_provider import NodeProvider
from ray.autoscaler.v2.instance_manager.config import AutoscalingConfig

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


class Ec2:
    """It has some instances of each type, on the spot market and on demand."""

    def __init__(self, client, stock):
        self.shape = client.meta.service_model.operation_model("RunInstances").input_shape
        self.stock, self.started = stock, []

    def create_instances(self, **request):
        validate_parameters(request, self.shape)
        market = request.get("InstanceMarketOptions", {"MarketType": "on demand"})["MarketType"]
        kind = f"{request['InstanceType']} {market}"
        if not (count := min(request["MaxCount"], self.stock.get(kind, 0))):
            refusal = {"Code": "InsufficientInstanceCapacity", "Message": "There is none."}
            raise ClientError({"Error": refusal}, "RunInstances")
        self.started += [kind] * count
        state = {"state": {"Name": "pending"}, "state_reason": None}
        names = [f"{kind} {number}" for number in range(count)]
        return [SimpleNamespace(id=name, instance_id=name, **state) for name in names]


def start_three_gpu_nodes(stock):
    """As the head's autoscaler would. Returns the kind of each node that started."""
    config = AutoscalingConfig(cluster(), skip_content_hash=True)
    keys = {"aws_credentials": {"aws_access_key_id": "none", "aws_secret_access_key": "none"}}
    settings = config.get_provider_config() | keys
    provider = _get_node_provider_cls(settings)(settings, "raybench")
    provider.ec2_fail_fast = ec2 = Ec2(provider.ec2.meta.client, stock)
    provider.create_node_with_resources_and_labels(
        config.get_cloud_node_config("gpu"), {}, 3, config.get_node_resources("gpu"), {}
    )
    return ec2.started


SPOT, OTHER_SPOT, ON_DEMAND = "g5.12xlarge spot", "g6.12xlarge spot", "g5.12xlarge on demand"


@pytest.mark.parametrize(
    ("stock", "started"),
    [
        ({SPOT: 9, OTHER_SPOT: 9, ON_DEMAND: 9}, [SPOT] * 3),
        ({OTHER_SPOT: 9, ON_DEMAND: 9}, [OTHER_SPOT] * 3),
        ({ON_DEMAND: 9}, [ON_DEMAND] * 3),
        ({SPOT: 1, OTHER_SPOT: 1, ON_DEMAND: 9}, [SPOT, OTHER_SPOT, ON_DEMAND]),
        ({SPOT: 1}, [SPOT]),
    ],
)
def test_nodes_on_demand_start_only_where_no_spot_node_is_left(stock, started):
    assert start_three_gpu_nodes(stock) == started


def test_the_autoscaler_hears_that_ec2_has_no_node_at_all():
    with pytest.raises(NodeLaunchException) as refusal:
        start_three_gpu_nodes({})
    assert refusal.value.category == "InsufficientInstanceCapacity"
