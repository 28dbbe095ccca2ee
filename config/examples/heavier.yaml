# The kernels of the study `beyond`, with enough replicates to test coverage at two sizes.
studies: []
results: results/heavier
experiments:
  - &heavy
    name: legendre
    kernel: {name: legendre, decay: exponential, rate: 1, first: 1, terms: 20}
    sizes: [100, 400]
    replicates: 2000
    top: 20
    measured_r: []
  - {<<: *heavy, name: sine, kernel: {name: sine, decay: polynomial, rate: 2, terms: 1000}, top: 100}
  - {<<: *heavy, name: gaussian, kernel: {name: gaussian, gamma: 0.5, dim: 2}}
  - {<<: *heavy, name: brownian, kernel: brownian}
  - {<<: *heavy, name: bridge, kernel: bridge, simultaneous: true}
  - {<<: *heavy, name: ornstein_uhlenbeck, kernel: {name: ornstein_uhlenbeck, length_scale: 0.5}}
  - {<<: *heavy, name: periodic, kernel: {name: periodic, length_scale: 0.5}}
  - {<<: *heavy, name: sphere, kernel: {name: sphere, beta: 2, dim: 3}}
