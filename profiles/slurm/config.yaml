# snakemake --profile profiles/slurm --default-resources slurm_account=NAME slurm_partition=NAME
# It needs the extra `slurm`. See docs/cluster.md.
executor: slurm
jobs: 100
# The most CPUs that one submission asks for.
cores: 4
# Bounds, figures and tables run where Snakemake does.
local-cores: 2
# Each retry doubles the memory and the run time.
retries: 2
latency-wait: 30
group-components:
  - small_samples=50
# sacct hangs on a cluster without accounting.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
