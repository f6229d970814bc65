"""The few places where askfit changes how Snakemake behaves. `rules/hooks.smk` installs them.

They lean on Snakemake's internals, so pyproject.toml caps its version, and tests/workflow holds
each of them. They touch only jobs that have a `recipe`: a rule of your own runs as it always would.
"""
