# For any scheduler: copy this folder, and replace the three commands, which are SLURM's here.
# It needs the extra `generic`. See docs/cluster.md.
executor: cluster-generic
# Prints the job's id. mem_mb is in MB, and runtime in minutes.
cluster-generic-submit-cmd: >-
  sbatch --parsable --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime}
  --output=.snakemake/log/job-%j.log
# Is given the id, and prints success, failed or running.
cluster-generic-status-cmd: >-
  sh -c 'case $(squeue --noheader --states=all --format=%T --jobs="$0" 2>&1) in
  COMPLETED) echo success;;
  *FAIL*|CANCELLED|TIMEOUT|DEADLINE|OUT_OF_MEMORY|*Invalid*) echo failed;;
  *) echo running;; esac'
cluster-generic-cancel-cmd: scancel
jobs: 100
cores: 4
local-cores: 2
retries: 2
latency-wait: 30
group-components:
  - small_samples=50
