"""Read from Snakemake's private attributes what the rule files and the other hooks need to know.

Nothing here changes how Snakemake behaves.
"""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from snakemake.jobs import Job
from snakemake.workflow import Workflow

from askfit.pipeline.config import Config
from askfit.pipeline.receipts import JobSpec


def config_overrides(workflow: Workflow, config: Mapping[str, Any]) -> dict[str, Any]:
    """Return what goes on top of the preset: --configfile and --config, or a module's `config:`."""
    if workflow.modifier.skip_configfile or workflow.modifier.is_main_snakefile():
        return dict(config)
    # The command line of a calling workflow holds that workflow's own keys too.
    given = workflow.config_settings.overwrite_config
    return {key: value for key, value in given.items() if key in Config.model_fields}


def requested_targets(workflow: Workflow) -> set[str]:
    """Return the targets that the command line names."""
    return set(workflow.dag_settings.targets or ())


def has_prefix(workflow: Workflow, path: Path) -> bool:
    """Return whether a calling workflow moves this path with its module's `prefix:`."""
    return workflow.modifier.modify_path(str(path)) != str(path)


def threads_were_set(workflow: Workflow, rule_name: str) -> bool:
    """Return whether `--set-threads` names this rule."""
    return rule_name in workflow.resource_settings.overwrite_threads


def script_of(workflow: Workflow, recipe: Callable[..., str], wildcards: Any) -> Path:
    """Return the script of the job whose rule has `recipe` as its param.

    This lets a rule name its script once, although the recipe holds that script's digest. The
    path may use the wildcards, or a param called `script` that is a function of them.
    """
    rule = next(rule for rule in workflow.rules if rule.params.get("recipe") is recipe)
    choose_script = rule.params.get("script")
    params = SimpleNamespace(script=choose_script and choose_script(wildcards))
    return script_path(rule, wildcards, params)


def script_path(rule: Any, wildcards: Any, params: Any) -> Path:
    """Return the absolute path of the script that the rule runs with these wildcards and params."""
    relative = str(rule.script).format(wildcards=wildcards, params=params)
    return (Path(str(rule.basedir)) / relative).resolve()


@cache
def spec_of(job: Job) -> JobSpec | None:
    """Return askfit's description of the job. The hooks leave a job alone if this is None."""
    if job.is_group() or "recipe" not in dict(job.rule.params.items()) or not job.log:
        return None
    return JobSpec.of(job.name, job)


def runs_here(job: Job) -> bool:
    """Return whether the job runs on this machine, as opposed to being submitted to a cluster."""
    return job.dag.workflow.local_exec or job.is_local
