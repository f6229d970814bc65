"""This package asks whether choosing the next point pays, for laws of two to four variables.

The Snakemake target `online` runs it, and its settings are the config's section `online`.

- `laws` generates the laws, and splits them by form.
- `designs` has the ways to choose points that need no training.
- `networks` trains and applies QUOSR's query network, and `policy` askfit's own.
- `experiments` lets a design measure each law, and fits a formula to its points. Start there.
- `tables` and `figures` summarise how often that formula is the law.
"""
