"""A throwaway SLURM cluster on loopback, whose nodes are all this machine. It needs root.

It is located through SLURM_CONF alone, as at sites that keep their config out of /etc.
"""

import os
import re
import socket
import stat
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

CONFIG = """\
ClusterName=askfit
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket,cred_expire=5
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
MessageTimeout=3
KillWait=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
{nodes}
PartitionName=main Nodes=ALL Default=YES MaxTime={minutes} MaxMemPerNode=10000
PartitionName=accelerated Nodes=ALL MaxTime={minutes}
PartitionName=urgent Nodes=ALL PriorityTier=9 PreemptMode=OFF
"""
NODE = "NodeName={} NodeAddr=127.0.0.1 Port={} CPUs={} RealMemory=64000 Gres=gpu:fake:2"


class Cluster:
    """Calling a cluster runs a command against it. Its daemons end when `stack` is closed."""

    def __init__(self, home, stack):
        self.home, self.stack = home, stack
        self.environment = {"SLURM_CONF": str(home / "slurm.conf")}

    def __call__(self, *command, check=True):
        options = {"capture_output": True, "text": True, "env": os.environ | self.environment}
        return subprocess.run(list(map(str, command)), check=check, **options).stdout

    def jobs(self):
        """Return scontrol's fields for each of Snakemake's jobs so far, in order of submission."""
        lines = self("scontrol", "--oneliner", "show", "job").splitlines()
        jobs = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if "Comment=rule" in line]
        for job in jobs:
            job["rule"] = re.match(r"rule_(\w+?)(_wildcards_|$)", job["Comment"])[1]
        return sorted(jobs, key=lambda job: int(job["JobId"]))

    def preempt_everything(self):
        """Submit an urgent job that needs a whole node."""
        self("sbatch", "-p", "urgent", "--exclusive", "--mem=0", "-o", os.devnull, "--wrap=true")

    def start_controller(self):
        self.controller = self.daemon("slurmctld", "-D")

    def stop_controller(self):
        self.controller.terminate()
        self.controller.wait()

    def daemon(self, *command):
        """Start one of the cluster's daemons, and return its process."""
        log = self.stack.enter_context((self.home / f"{command[0]}.out").open("a"))
        options = {"stdout": log, "stderr": log, "env": os.environ | self.environment}
        process = self.stack.enter_context(subprocess.Popen(command, **options))
        self.stack.callback(process.terminate)
        return process

    def wait_until(self, condition):
        for _ in range(600):
            if condition():
                return
            time.sleep(0.1)
        logs = "".join(path.read_text() for path in self.home.glob("*.out"))
        raise RuntimeError(f"SLURM did not start:\n{logs}")


@contextmanager
def throwaway_cluster(minutes=20, cpus=3, nodes=("node1",)):
    """Yield a running cluster. `minutes` is the time limit of `main` and `accelerated`."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="askfit-slurm-")))
        home.chmod(0o755)
        _write_config(home, minutes, cpus, nodes)
        cluster = Cluster(home, stack)
        files = {"key": "munge.key", "pid": "munge.pid", "seed": "munge.seed", "log": "munge.log"}
        options = [f"--{kind}-file={home / name}" for kind, name in files.items()]
        cluster.daemon("munged", "-F", "--force", f"--socket={home}/munge.socket", *options)
        cluster.wait_until((home / "munge.socket").exists)
        cluster.start_controller()
        for node in nodes:
            cluster.daemon("slurmd", "-D", "-N", node)
        states = ["sinfo", "--noheader", "--Node", "--partition=main", "--format=%t"]
        cluster.wait_until(lambda: cluster(*states, check=False).split() == ["idle"] * len(nodes))
        try:
            yield cluster
        finally:
            cluster("scancel", "--user=root", check=False)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _write_config(home, minutes, cpus, nodes):
    host = socket.gethostname().partition(".")[0]
    lines = "\n".join(NODE.format(node, _free_port(), cpus) for node in nodes)
    text = CONFIG.format(host=host, home=home, port=_free_port(), minutes=minutes, nodes=lines)
    (home / "slurm.conf").write_text(text)
    (home / "gres.conf").write_text(f"Name=gpu Type=fake File={home}/gpu[0-1]\n")
    for index in range(2):
        os.mknod(home / f"gpu{index}", stat.S_IFCHR | 0o666, os.makedev(1, 3))  # a null device
    (home / "munge.key").write_bytes(os.urandom(128))
    (home / "munge.key").chmod(0o400)
