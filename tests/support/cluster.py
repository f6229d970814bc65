"""A throwaway single-node SLURM on loopback, with a stand-in GPU. Needs root."""

import os
import re
import socket
import stat
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

# Snakemake's plugin drops SLURM_CONF inside jobs, so the config has to be found here.
SYSTEM = Path("/etc/slurm")

CONFIG = """\
ClusterName=askfit
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000 Gres=gpu:fake:2
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def jobs():
    """Every job so far, in order of submission, as scontrol's fields."""
    lines = slurm("scontrol", "--oneliner", "show", "job").splitlines()
    found = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if "JobId=" in line]
    return sorted(found, key=lambda job: int(job["JobId"]))


@contextmanager
def throwaway_cluster():
    links = [SYSTEM / "slurm.conf", SYSTEM / "gres.conf"]
    if "SLURM_CONF" in os.environ or any(map(os.path.lexists, [*links, "/run/slurm/conf"])):
        raise RuntimeError(f"This machine has a SLURM config (see {SYSTEM}). Leaving it alone.")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="askfit-slurm-")))
        home.chmod(0o755)
        _write_config(home)
        for link in links:
            link.symlink_to(home / link.name)
            stack.callback(link.unlink)
        files = {"key": "munge.key", "pid": "munge.pid", "seed": "munge.seed", "log": "munge.log"}
        options = [f"--{kind}-file={home / name}" for kind, name in files.items()]
        _daemon(stack, home, "munged", "-F", "--force", f"--socket={home}/munge.socket", *options)
        _until((home / "munge.socket").exists, home)
        _daemon(stack, home, "slurmctld", "-D", "-c")
        _daemon(stack, home, "slurmd", "-D")
        _until(lambda: subprocess.getoutput("sinfo --noheader --format=%t") == "idle", home)
        stack.callback(slurm, "scancel", "--partition=main")
        yield


def _write_config(home):
    host = socket.gethostname().partition(".")[0]
    (home / "slurm.conf").write_text(CONFIG.format(host=host, home=home))
    (home / "gres.conf").write_text(f"Name=gpu Type=fake File={home}/gpu[0-1]\n")
    for index in range(2):
        os.mknod(home / f"gpu{index}", stat.S_IFCHR | 0o666, os.makedev(1, 3))  # a null device
    (home / "munge.key").write_bytes(os.urandom(128))
    (home / "munge.key").chmod(0o400)


def _daemon(stack, home, *command):
    log = stack.enter_context((home / f"{command[0]}.out").open("w"))
    process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
    stack.callback(process.terminate)


def _until(condition, home):
    for _ in range(300):
        if condition():
            return
        time.sleep(0.2)
    raise RuntimeError(
        "SLURM did not start:\n" + "".join(p.read_text() for p in home.glob("*.out"))
    )
