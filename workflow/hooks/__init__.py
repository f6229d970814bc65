"""The places where askfit changes how Snakemake behaves. Start reading at `install`.

Snakemake has no settings for these things, so the hooks replace some of its methods. They are the
only code that touches its private parts, which is why pyproject.toml caps its version and
tests/workflow exercises each hook. The decisions themselves are made in `askfit.pipeline`.

The hooks affect only jobs whose rule has a param `recipe`. Any other rule runs as it always would.
"""
