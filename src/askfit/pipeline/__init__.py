"""This package holds what the workflow needs besides the science. It never imports Snakemake.

Start with `receipts`, which defines a job and the records that it leaves. `digest` and `cache` use
those records to decide which jobs must run again, and `status` to describe a run. `forkserver` and
`preload` start jobs on this machine, and `cluster` decides what to do when one fails on SLURM.
`workflow/hooks` connects all of these to Snakemake.

The other modules read the config (`config`, `startup`), lay out the folders (`folders`), install
PySR (`pysr_env`), list the figures (`catalogue`), estimate a run's cost (`rehearsal`), judge the
papers' claims (`verdicts`), publish results (`publishing`) and check them (`reproduction`).

The rest serve a researcher who goes beyond the papers. They score formulas (`predictions`,
`prediction_scores`), run a method's code (`methods`, `method_runs`, `method_comparison`), compare
runs (`comparison`, `sweep`, `sweep_scores`) and follow training (`curves`, `curve_figure`).
"""
