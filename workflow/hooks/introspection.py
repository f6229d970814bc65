"""Answers the rule files' questions that only Snakemake's private attributes can answer."""

from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from snakemake.workflow import Workflow

from askfit.pipeline.config import Config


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
    relative = str(rule.script).format(wildcards=wildcards, params=params)
    return (Path(str(rule.basedir)) / relative).resolve()
