title: Past the paper
findings: [coverage_kernels, tightness_best, rate_iid, rate_designed]
summary: >-
  Fully relative bounds, the kernels that people use, and points that aren't random. A bound is
  tight when its ratio to the observed 95% error quantile is near 1, and valid when it misses at most
  the share δ of the samples.

experiments:
  # Cases chosen to break a bound.
  - &hard
    name: beyond.flat_cells
    kernel: {name: indicator, values: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}
    sizes: [200]
    replicates: 2000
    batch_size: 2000
    measured_r: []
    tails: [2, 5]
  - <<: *hard
    name: beyond.tied
    kernel: {name: sine, values: [1, 1, 1, 0.5, 0.5, 0.1, 0.1, 0.1]}
  - <<: *hard
    name: beyond.tiny_n
    kernel: {name: legendre, decay: exponential, rate: 1, terms: 6}
    sizes: [4]
  - <<: *hard
    name: beyond.even_odds
    kernel: {name: sine, decay: exponential, rate: 3, terms: 8}
    delta: 0.5

  - &usual
    name: beyond.gaussian
    kernel: {name: gaussian, gamma: 0.5}
    sizes: [200]
    top: 50
    measured_r: []
    tails: []
  - <<: *usual
    name: beyond.usual
    sweep: {kernel: [brownian, bridge, ornstein_uhlenbeck, periodic]}
  - {<<: *usual, name: beyond.sphere, kernel: sphere, top: 25}

  - name: beyond.schemes
    kernel: {name: legendre, decay: exponential, rate: 1, first: 1, terms: 20}
    sizes: [8, 32, 256, 2048]
    replicates: 20
    top: 5
    measured_r: [5, 8, 12, 16, 20]
    bounds: []
    sweep: {points: [iid, grid, gauss, sobol]}

  - name: beyond.matern
    kernel: {name: covariance, kernel: matern}
    sizes: [200]
    top: 70
    measured_r: []
    bounds: [chernoff, mgf, best]
    tails: []
    sweep: {kernel.kernel.nu: [0.5, 1.5, 2.5]}

analyses:
  sharpness:
    needs:
      - paper.legendre
      - paper.sine_poly.rate-2
      - paper.sine_poly.rate-10
      - paper.sine_exp
      - beyond.flat_cells
      - beyond.tied
      - beyond.tiny_n
      - beyond.even_odds
      - beyond.gaussian
      - beyond.usual.kernel-brownian
      - beyond.usual.kernel-bridge
      - beyond.usual.kernel-ornstein_uhlenbeck
      - beyond.usual.kernel-periodic
      - beyond.sphere
      - beyond.matern.kernel.nu-0.5
      - beyond.matern.kernel.nu-1.5
      - beyond.matern.kernel.nu-2.5
  schemes:
    needs:
      - beyond.schemes.points-iid
      - beyond.schemes.points-grid
      - beyond.schemes.points-gauss
      - beyond.schemes.points-sobol
  matern:
    needs:
      - beyond.matern.kernel.nu-0.5
      - beyond.matern.kernel.nu-1.5
      - beyond.matern.kernel.nu-2.5
  planning: {uses: [delta]}

figures:
  sharper_bounds:
    needs: [sharpness]
    title: Every bound beside the observed error
    caption: >-
      Each bound over the observed 95% quantile of |l_i − λ_i|, in the experiments of Figures 2 and 3,
      and for two Matérn kernels at 200 points. A perfect bound would lie at 1. Lines that leave the top
      don't scale with λ_i. mgf searches only up to i = 32, and so rises there.
  usual_kernels:
    needs: [sharpness]
    title: Kernels that people use
    caption: >-
      Observed errors in 100 samples of 200 points, beside every bound that applies. The Gaussian
      kernel has γ = 0.5 under N(0, 1); the others have their default parameters.
  point_schemes:
    needs: [schemes]
    title: Points that aren't random
    caption: >-
      The error of l_5 for the Legendre kernel of Figure 1 (solid) beside Theorem 1 at its best
      measured r (dashed), as medians over 20 samples where the points are random. From 20 nodes on,
      the Gauss rule is exact: its error is rounding, and Theorem 1 keeps the term λ_20.
  matern_decay:
    needs: [matern]
    title: Matérn kernels
    caption: >-
      True eigenvalues by quadrature, for length scale 1 and the uniform measure on [−1, 1], beside the
      known rate i^−(2ν+1) and the median eigenvalues of 100 matrices of 200 points. The band holds each
      l_i with probability 1 − δ, by the best bound. Its quadrature is estimated too.

tables:
  tightness:
    analysis: sharpness
    title: Tightness
    caption: >-
      The median of bound ÷ observed 95% error quantile at the indices 1, 2, 5, 10, 20, 50 and 100
      that exist. A blank is a bound that doesn't apply.
  coverage:
    analysis: sharpness
    title: Coverage
    caption: >-
      The largest miss rate over all indices. The last column shrinks the best bound tenfold towards
      λ_i, to show that the check can fail.
  sample_sizes:
    analysis: planning
    title: Samples needed for 10%
    caption: >-
      The least n at which a bound puts l_i within 10% of λ_i with probability 1 − δ; inf where 1e18
      points aren't enough. best uses mgf, whose quadrature has an estimated error.

claims:
  needs: [sharpness, schemes, matern]
