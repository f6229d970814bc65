"""The dress rehearsal: a few steps of every GPU job at full size, and what the whole run will cost.

`python -m askfit.studies.pipeline.rehearsal` runs it on the machine at hand, with no Snakemake.
"""
