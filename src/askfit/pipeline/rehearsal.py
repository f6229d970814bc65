"""The rules that ask for a GPU. Light enough to load at each start.

From a rehearsal's measurements to the whole run's cost, and what its jobs should ask for.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from askfit.files import write_file
from askfit.pipeline.config import Config
from askfit.studies.common.data.corpus import write_table
from askfit.studies.quosr import arms as quosr_arms
from askfit.studies.srne import arms as srne_arms
from askfit.text import aligned

FOR_THE_PAPERS = (
    "train_quosr",
    "pretrain_symbolicgpt",
    "finetune_symbolicgpt",
    "evaluate_symbolicgpt",
    "pretrain_nesymres",
    "finetune_nesymres",
    "evaluate_nesymres",
    "pretrain_symformer",
    "evaluate_rival",
    "pretrain_srne",
    "run_leaky",
    "evolve_srne",
)
FOR_THE_EXTRAS = (
    "train_more_sgd",
    "train_feature_asker",
    "train_repaired",
    "train_proposer",
    "train_engine_policy",
)
GPU_RULES = FOR_THE_PAPERS + FOR_THE_EXTRAS


START_SECONDS = 30  # of Snakemake and torch on a node, and of reading the data
TIME_MARGIN, MEMORY_MARGIN = 1.5, 1.3
LONGEST_REQUEST_MINUTES = 24 * 60  # a job that needs more resumes
JOBS_AT_ONCE = 50  # the profile's


def count_jobs(config: Config, extras: bool = False) -> dict[str, int]:
    """The GPU jobs of the default target, or of that and `extras` together."""
    quosr, arms = config.quosr, quosr_arms.ArmTable(config.quosr)
    designs = arms.all_designs if extras else arms.designs
    ablations = arms.ablations + (arms.unguarded_ablations if extras else [])
    asking = arms.asking(designs) + (list(quosr.budgets.askers) if extras else [])
    askers = {(arm, seed) for arm in asking for seed in range(quosr.seeds)}
    askers |= {(arm, seed) for arm in ablations for seed in range(quosr.ablation_seeds)}
    main, ablated = len(designs) * quosr.seeds, len(ablations) * quosr.ablation_seeds
    without_fine_tuning = 2 if extras else 1  # These are `origin` and `uniform_shuffled`.
    test_sets = len(config.quosr_test_sets)

    def srne_jobs(method: srne_arms.Method) -> int:
        table = srne_arms.ArmTable(config.srne)
        names = table.repaired if method == "repair" else table.made_by(method)
        return sum(table.runs(n) for n in names if extras or table[n].target == srne_arms.PAPER)

    return {
        "train_quosr": len(askers | {("query_expr", 0)}),  # Figure 4 needs that one
        "pretrain_symbolicgpt": 1,
        "finetune_symbolicgpt": main + ablated,
        "evaluate_symbolicgpt": (main + without_fine_tuning * quosr.seeds) * test_sets
        + ablated * (test_sets if quosr.ablate_on_file else 1),
        "pretrain_nesymres": 1,
        "finetune_nesymres": main,
        "evaluate_nesymres": (main + quosr.seeds) * test_sets,
        "pretrain_symformer": 1,
        "evaluate_rival": srne_jobs("baseline"),
        "pretrain_srne": srne_jobs("pretraining"),
        "run_leaky": srne_jobs("leak"),
        "evolve_srne": srne_jobs("evolution"),
        "train_more_sgd": srne_jobs("gradient"),
        "train_feature_asker": len(quosr.features.askers) * quosr.seeds * extras,
        "train_repaired": srne_jobs("repair"),
        **dict.fromkeys(["train_proposer", "train_engine_policy"], int(extras)),
    }


def project(measured: pd.DataFrame, config: Config) -> pd.DataFrame:
    """The measurements, with each rule's jobs, hours and disk, and the resources to request."""
    table = measured.copy()
    rules = table["rule"]
    table["jobs"] = rules.map(count_jobs(config))
    table["extra_jobs"] = rules.map(count_jobs(config, extras=True)) - table["jobs"]
    seconds = START_SECONDS + table["fixed_seconds"] + table["seconds_each"] * table["units"]
    table["job_minutes"] = seconds / 60
    # A finished trial keeps its state, so that it can be continued.
    kept_mb = table["state_mb"].where(rules == "evolve_srne", 0)
    table["job_gb"] = (table["output_mb"] + table["dataset_mb"] + kept_mb) / 1000
    # While a job saves, its old state and its new one are both on the disk.
    table["running_gb"] = (2 * table["state_mb"] - kept_mb) / 1000
    minutes = 10 * np.ceil(TIME_MARGIN * table["job_minutes"] / 10)
    table["runtime"] = minutes.clip(upper=LONGEST_REQUEST_MINUTES).astype(int)
    table["mem_mb"] = (1000 * np.ceil(MEMORY_MARGIN * table["memory_mb"] / 1000)).astype(int)
    return table


def write_report(measured: pd.DataFrame, config: Config, folder: Path) -> str:
    """Writes `rehearsal.csv`, `rehearsal.txt` and `resources.yaml`, and returns the text."""
    table = project(measured, config)
    requests = table.set_index("rule")[["runtime", "mem_mb"]].to_dict("index")
    profile = yaml.safe_dump({"set-resources": requests}, default_flow_style=None, sort_keys=False)
    text = _describe(table, folder)
    write_table(folder / "rehearsal.csv", table, {})
    write_file(folder / "resources.yaml", profile)
    write_file(folder / "rehearsal.txt", text + "\n")
    return text


def _describe(table: pd.DataFrame, folder: Path) -> str:
    hours = "GPU-hours" if (table["device"] == "cuda").all() else "CPU-hours"
    header = ["rule", "measured", "peak MB", "on GPU", "jobs", "minutes", hours, "disk GB"]
    rows = [
        [
            row["rule"] + " (extras)" * (row["rule"] not in FOR_THE_PAPERS),
            f"{row['seconds_each']:.3g} s a {row['unit']}",
            f"{row['memory_mb']:,.0f}",
            "-" if math.isnan(row["gpu_memory_mb"]) else f"{row['gpu_memory_mb']:,.0f}",
            str(jobs := row["jobs"] or row["extra_jobs"]),
            f"{row['job_minutes']:,.1f}",
            f"{jobs * row['job_minutes'] / 60:,.1f}",
            f"{jobs * row['job_gb']:.1f}",
            str(row["runtime"]),
            str(row["mem_mb"]),
        ]
        for row in table.to_dict("records")
    ]
    running = np.sort(np.repeat(table["running_gb"], table["jobs"]))[-JOBS_AT_ONCE:].sum()
    disk = (
        table["job_gb"] @ table["jobs"] + table["dataset_mb"].sum() / 1000
    )  # and the corpus itself
    return "\n".join(
        [
            f"Rehearsed on {'; '.join(table['hardware'].unique())}",
            "",
            aligned([[*header, "runtime", "mem_mb"], *rows], numbers=True),
            "",
            f"The default target: {table['jobs'].sum()} of these jobs, "
            f"{table['job_minutes'] @ table['jobs'] / 60:,.1f} {hours}, and {disk:.1f} GB of disk, "
            f"or {disk + running:.1f} GB if {JOBS_AT_ONCE} jobs save at once.",
            f"The extras add {table['job_minutes'] @ table['extra_jobs'] / 60:,.1f} {hours} "
            f"and {table['job_gb'] @ table['extra_jobs']:.1f} GB.",
            "The networks were untrained. Real evaluations end sooner, and real evolution decodes "
            "for longer.",
            f"To request the last two columns: --workflow-profile {folder / 'resources.yaml'}",
        ]
    )
