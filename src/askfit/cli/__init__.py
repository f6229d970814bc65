"""The `askfit` command."""
