# The profile for `snakemake --profile slurm`. docs/slurm.md explains how to adapt it.
executor: slurm
jobs: 50
local-cores: 2 # trivial jobs run where Snakemake does
retries: 3 # each retry resumes from saved state, with more time and memory
keep-going: true
rerun-incomplete: true
latency-wait: 60
slurm-status-command: squeue # the default, sacct, hangs on a cluster without accounting

# default-resources:
#   slurm_account: my_account
#   slurm_partition: cpu
