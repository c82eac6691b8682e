"""Several hosts on one machine, each with its own address, name, processes, /tmp and home.

They are joined by a bridge that leads nowhere else. Making them takes root, iproute2, and the
private network that `tests/cluster/isolated` provides.
"""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import psutil

from cluster.local import RAY
from tests.studies import ROOT, wait_until

BRIDGE, SUBNET = "hosts", "10.77.0"
#: Where the hosts reach the servers that the tests run.
SERVERS = f"{SUBNET}.1"
HOME = Path("/tmp/home")
VARIABLES = {
    "HOME": str(HOME),
    "PATH": f"{Path(RAY).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(ROOT),
    "PYTHONUNBUFFERED": "1",
    "LANG": "C.UTF-8",
    # Nothing reports usage, or asks the Hub or a metadata service.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    # The hosts share this machine's cores, where Ray's workers would give way to all else.
    "RAY_worker_niceness": "0",
}
#: The title of a process that runs a trial.
TRIAL = "ray::ImplicitFunc"
NAMESPACES = ["--net", "--mount", "--uts", "--pid"]
# A host's first process. The host ends with it, which happens at the latest when the tests end.
BOOT = """
name=$1 disk=$2; shift 2
hostname "$name"
ip link set lo up
mount -t tmpfs shm /dev/shm
mount --bind "$disk/tmp/hosts" /etc/hosts
for kept; do mkdir -p "$disk$kept"; mount --bind "$kept" "$disk$kept"; done
mount --rbind "$disk/tmp" /tmp
echo up
read -r
"""


def why_not_here():
    """Why this machine cannot have such hosts, or None if it can."""
    if not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        return "separate hosts need Linux, with iproute2 and util-linux"
    if [name for name, link in psutil.net_if_stats().items() if link.isup] != ["lo"]:
        return "separate hosts need the private network that `make test-cluster` gives root"
    probe = ["unshare", *NAMESPACES, "--fork", "--mount-proc", "sh", "-c"]
    probe += ["ip link add type bridge && ip link add type veth"]
    if refusal := subprocess.run(probe, capture_output=True, text=True).stderr:
        return f"this user cannot make separate hosts: {refusal.strip()}"
    return None


def ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)


class Host:
    def __init__(self, name, address, disk, variables):
        self.name, self.address, self._disk = name, address, disk
        self.variables = VARIABLES | variables
        #: The home folder, as the tests see it.
        self.home = disk / HOME.relative_to("/")
        self.tmp = self.home.parent
        self.home.mkdir(parents=True)
        # As on Debian and Ubuntu, a host's own name is an address that no other host can reach.
        (self.tmp / "hosts").write_text(f"127.0.0.1 localhost\n127.0.1.1 {name}\n")
        # The host's own /tmp must not hide the code.
        kept = [
            path for path in (sys.base_prefix, ROOT, sys.prefix) if f"{path}".startswith("/tmp/")
        ]
        boot = ["unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc"]
        boot += ["bash", "-ec", BOOT, "boot", name, disk, *kept]
        self._power = subprocess.Popen(boot, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._power.stdout.readline() == b"up\n"
        [self._init] = psutil.Process(self._power.pid).children()
        ip(f"link add name {name} type veth peer name eth0 netns {self._init.pid}")
        ip(f"link set {name} master {BRIDGE} up")
        connect = f"ip address add {address}/24 dev eth0 && ip link set eth0 up"
        subprocess.run([*self.wrapper(), "sh", "-c", connect], check=True)

    def wrapper(self, variables=None):
        """Put before a command, it runs that in this host's home, with none of our variables."""
        settings = [
            f"{name}={value}" for name, value in (self.variables | (variables or {})).items()
        ]
        enter = ["nsenter", f"--target={self._init.pid}", *NAMESPACES]
        return [*enter, "env", "--ignore-environment", f"--chdir={HOME}", *settings]

    def start_ray(self, token, *options):
        (self.home / ".ray").mkdir()
        (self.home / ".ray" / "auth_token").write_text(token)
        # A head that lacks this file asks three clouds' metadata services where it is.
        (self.home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        start = [RAY, "start", "--block", f"--node-ip-address={self.address}", "--num-gpus=0"]
        start += ["--object-store-memory=100000000", *options]
        with (log := self.home / "ray.log").open("wb") as output:
            self._ray = subprocess.Popen([*self.wrapper(), *start], stdout=output, stderr=output)
        wait_until(lambda: "Ray runtime started" in log.read_text() or self._ray.poll() is not None)
        assert self._ray.poll() is None, log.read_text()

    def processes(self, title):
        """Those of this host's Ray that have some title."""
        found = []
        for process in psutil.Process(self._ray.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if title in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def shut_down(self):
        """The node tells the head that it is leaving."""
        [start] = psutil.Process(self._ray.pid).children()
        start.terminate()
        self._ray.wait()
        self.power_off()

    def power_off(self):
        """The cable goes first, so that no other host hears a connection close."""
        if self._power.poll() is None:
            ip(f"link delete {self.name}")
            self._power.communicate()


class Cluster(ExitStack):
    """Use it in a `with` block. Every host gets `variables`."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self._numbers, self._token = folder, count(2), secrets.token_hex(32)
        self.variables, self.workers = {}, []

    def __enter__(self):
        ip(f"link add name {BRIDGE} up type bridge")
        self.callback(ip, f"link delete {BRIDGE}")
        ip(f"address add {SERVERS}/24 dev {BRIDGE}")
        return self

    def add_host(self, role, variables=None):
        name = f"{role}-{(number := next(self._numbers))}"
        variables = self.variables | (variables or {})
        host = Host(name, f"{SUBNET}.{number}", self._folder / name, variables)
        self.callback(host.power_off)
        return host

    def add_head(self):
        """It has no CPU, so it runs the driver and no trial."""
        self.head = self.add_host("head")
        self.head.start_ray(self._token, "--head", "--port=6379", "--num-cpus=0")

    def add_worker(self, host=None):
        host = host or self.add_host("worker")
        host.start_ray(self._token, f"--address={self.head.address}:6379", "--num-cpus=1")
        self.workers.append(host)

    def busy_worker(self):
        return next((host for host in self.workers if host.processes(TRIAL)), None)
