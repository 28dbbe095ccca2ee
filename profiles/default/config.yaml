# Snakemake applies this to every run, over any other profile: keep cores and jobs out of it.
scheduler: greedy
rerun-incomplete: true
keep-going: true
show-failed-logs: true
