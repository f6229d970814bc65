"""The workflow in a folder of its own, run the way users run it."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import yaml

from askfit.pipeline.scaffold import write_workflow
from support.configs import ROOT, raw_config


class Project:
    def __init__(self, folder, python=sys.executable):
        self.folder, self.python = Path(folder), python
        self.results = self.folder / "results/tiny"
        self.environment = {}

    @classmethod
    def create(cls, folder, changes=None):
        write_workflow(folder)
        (folder / ".envs").symlink_to(ROOT / ".envs")
        return cls(folder).configure(changes)

    def configure(self, changes=None):
        """Make the tiny config this project's config.yaml, under a preset that masks nothing."""
        (self.folder / "workflow/presets/tiny.yaml").write_text("{}")
        config = raw_config("tiny", {"preset": "tiny", "compute.device": "cpu"} | (changes or {}))
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        return self

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True)
        return Project(folder, self.python)

    def start(self, *args, **options):
        path = f"{Path(self.python).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.Popen(
            [self.python, "-m", "snakemake", *map(str, args)],
            cwd=self.folder,
            env=os.environ | {"PATH": path} | self.environment,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, *args, succeeds=True):
        process = self.start(*args, stdout=subprocess.PIPE)
        output, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, output[-6000:]
        return output

    def plan(self, *args):
        """The jobs of a dry run: each one's rule, wildcards and resources."""
        jobs = []
        for block in re.split(r"^(?:local)?rule ", self.run("--dry-run", *args), flags=re.M)[1:]:
            fields = dict(re.findall(r"^    (\w+): (.*)$", block, flags=re.M))
            job = {"rule": block.partition(":")[0]}
            for name in ("wildcards", "resources"):
                job[name] = dict(re.findall(r"(\w+)=([^,]*)", fields.get(name, "")))
            jobs.append(job)
        return jobs

    def stale(self, *args):
        """What would run, as "rule wildcard wildcard ...", without the target rule."""
        names = {" ".join([job["rule"], *job["wildcards"].values()]) for job in self.plan(*args)}
        return names - {"figures"}

    def table(self, name):
        read = pd.read_csv if name.endswith(".csv") else pd.read_parquet
        return read(self.results / "tables" / name)


def wait_for(condition, process):
    """Until the condition holds, which it must before the process ends."""
    while not (outcome := condition()):
        assert process.poll() is None, "the process ended first"
        time.sleep(0.02)
    return outcome
