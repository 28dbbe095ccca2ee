# Figure 5's comparison up to n = 1,000,000, with real kernels: each has its own K, and its observed
# errors stand beside the bounds. See results/million/report.html.
studies: []
results: results/million
experiments:
  - &sine
    name: slow
    kernel: {name: sine, decay: polynomial, rate: 2, terms: 1000}
    sizes: [1000, 10000, 100000, 1000000]
    replicates: 4
    top: 100
    measured_r: []
    bounds: [bounded_eigenfunctions, bernstein, chebyshev, hoeffding, best]
  - {<<: *sine, name: fast, kernel: {name: sine, decay: polynomial, rate: 10, terms: 1000}}
  - {<<: *sine, name: exponential, kernel: {name: sine, decay: exponential, rate: 1, terms: 1000}}
