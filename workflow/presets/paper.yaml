# The papers' sizes are those of config.yaml, so there is nothing to override.
{}
