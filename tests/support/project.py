"""The workflow in a folder of its own, run the way users run it."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import NamedTemporaryFile

import pandas as pd
import yaml

from askfit.pipeline.catalogue import FIGURE_SPECS, figure_options, read_figure_tables
from askfit.pipeline.config import validate_config
from askfit.pipeline.folders import write_workflow
from support.configs import ROOT, raw_config
from support.drawn import check_drawing
from support.launcher import run_snakemake

# PySR compiles for two minutes in each process, so its one process searches a second time, as a
# job would that was stopped after two cases.
SEARCH_AGAIN = """
    kept = json.loads(Path(sys.argv[3]).read_text())
    Path(sys.argv[3]).write_text(json.dumps(kept | {"found": kept["found"][:2]}))
    main(sys.argv[1], f"{sys.argv[2]}.again", *sys.argv[3:])
"""


class Project:
    def __init__(self, folder, python=sys.executable):
        self.folder, self.python = Path(folder), python
        self.results = self.folder / "results/tiny"
        self.environment = {}

    @classmethod
    def create(cls, folder, changes=None):
        write_workflow(folder)
        (folder / ".envs").symlink_to(ROOT / ".envs")
        with (folder / "workflow/scripts/common/run_pysr.py").open("a") as script:
            script.write(SEARCH_AGAIN)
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

    @property
    def whole_environment(self):
        path = f"{Path(self.python).parent}{os.pathsep}{os.environ['PATH']}"
        return os.environ | {"PATH": path} | self.environment

    def start(self, *args, **options):
        return subprocess.Popen(
            [self.python, "-m", "snakemake", *map(str, args)],
            cwd=self.folder,
            env=self.whole_environment,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, *args, succeeds=True):
        arguments = [*map(str, args), "--scheduler", "greedy"]
        with NamedTemporaryFile("r+") as file:
            if self.python == sys.executable:
                status = run_snakemake(arguments, self.folder, self.whole_environment, file.name)
            else:
                status = self.start(*arguments, stdout=file).wait()
            output = Path(file.name).read_text()
        assert (status == 0) == succeeds, output[-6000:]
        return output

    def status(self, *args, succeeds=True):
        command = [Path(self.python).with_name("askfit"), "status", *args]
        options = {"cwd": self.folder, "env": self.whole_environment}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert (done.returncode == 0) == succeeds, done.stderr
        return done.stdout + done.stderr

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


def check_figure(project, name):
    """Drawn from the run's tables, it shows their numbers."""
    config = validate_config(yaml.safe_load((project.folder / "config.yaml").read_text()))
    tables = read_figure_tables(name, project.results / "tables")
    check_drawing(name, FIGURE_SPECS[name](tables, figure_options(name, config)), tables)


def assert_same_results(first, second):
    """Every checkpoint and table of the first, bit for bit, timings aside."""
    checkpoints = list(first.results.glob("models/**/*.safetensors"))
    tables = first.results / "tables"
    names = [str(path.relative_to(tables)) for path in tables.rglob("[!.]*.*")]
    names = [name for name in names if name != "claims.csv"]  # Some claims are about timings.
    assert checkpoints and names, f"{first.results} has nothing to compare"
    for path in checkpoints:
        assert path.read_bytes() == (second.results / path.relative_to(first.results)).read_bytes()
    for name in names:
        untimed = (
            run.table(name).filter(regex="^(?!.*seconds|break_even)") for run in (first, second)
        )
        pd.testing.assert_frame_equal(*untimed, check_exact=True, obj=name)


def wait_for(condition, process):
    """Until the condition holds, which it must before the process ends."""
    deadline = time.monotonic() + 900  # This is generous, and only keeps a fault from hanging CI.
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        assert process.poll() is None, "the process ended first"
        time.sleep(0.02)
    return outcome
