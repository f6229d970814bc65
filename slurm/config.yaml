# The profile for `snakemake --profile slurm`. docs/pipeline/slurm.md explains how to adapt it.
executor: slurm
jobs: 50 # the most that are in SLURM's queue at once
local-cores: 2 # for short jobs, which run on the same machine as Snakemake
retries: 3 # after a fault of a node or a disk; preemptions and time limits do not count
keep-going: true
rerun-incomplete: true
latency-wait: 60 # seconds for a job's files to appear on a shared disk
slurm-status-command: squeue # unlike sacct, it needs no accounting database

# Remove the # from the lines that your site needs.
default-resources:
  # slurm_account: my_account
  # gpu_partition: gpu
  # slurm_partition: cpu # for the jobs with no GPU, if not the default one
  # gpu_model: h100
