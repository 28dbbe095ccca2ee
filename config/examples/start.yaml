# Run this with `kbpipe run --cores 2`, then open results/report.html.
seed: 0
delta: 0.05        # the probability that a bound or an interval misses
results: results
studies: []        # built in: paper, beyond, data, forecasts, rkhs

# Kernels whose true spectrum is known: observed errors beside the bounds.
experiments:
  - name: smooth
    kernel: {name: sine, decay: exponential, rate: 1, terms: 30}
    sizes: [200, 1000]
    replicates: 100

# Your own rows: eigenvalues with intervals. Relative paths start at the working directory.
datasets:
#  - name: penguins
#    path: kbpipe:penguins.csv          # ships with kbpipe; put your file here
#    kernel: {name: rbf, gamma: 0.25}
#    columns: [bill_length_mm, body_mass_g]
#    standardize: true
#    drop_missing: true
#    center: true                       # as kernel PCA does
