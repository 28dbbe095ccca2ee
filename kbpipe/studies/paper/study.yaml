title: Braun (2006), reproduced
source: the paper
findings: [theorem3, figure1_scaling, figure1_non_scaling]
summary: >-
  M. L. Braun, Accurate Error Bounds for the Eigenvalues of the Kernel Matrix, JMLR 7 (2006),
  2303–2328. Every figure and table is rebuilt at the paper's sizes. l_i is an eigenvalue of the
  kernel matrix over n, and λ_i the true one.

experiments:
  - name: paper.legendre
    kernel: {name: legendre, decay: exponential, rate: 1, first: 1, terms: 20}
    sizes: [1000]
    measured_r: [20]
    all_r_replicates: 3
  - &sine
    name: paper.sine_exp
    kernel: &sine_exp {name: sine, decay: exponential, rate: 1, terms: 1000}
    sizes: [200]
    measured_r: [10, 35, 50, 100]
    all_r_replicates: 3
  - <<: *sine
    name: paper.sine_poly
    kernel: {name: sine, decay: polynomial, terms: 1000}
    sweep: &rates {kernel.rate: [2, 10]}
  - name: paper.sine_exp_dense
    kernel: *sine_exp
    sizes: [200]
    solver: dense
    measured_r: []
    bounds: [bounded_eigenfunctions]
  - name: paper.indicator
    kernel: {name: indicator, decay: exponential, rate: 0.3333333333333333, terms: 1000}
    sizes: [1000]
    measured_r: [10, 50, 200, 500]
    all_r_replicates: 3

  # Figure 5. The paper names neither the bound nor K; Equation 2 with K = 1 matches its remarks.
  - &single
    name: paper.single_exp
    kernel: &exponential
      {name: abstract, decay: exponential, rate: 1, diagonal_bound: 1, eigenfunction_bound: 1.4142135623730951}
    sizes: &sizes [100, 150, 200, 300, 500, 700, 1000, 1500, 2000, 3000, 5000, 7000, 10000]
    top: 500
    bounds: [chebyshev, bounded_eigenfunctions, hoeffding]
    tails: []
  - <<: *single
    name: paper.single_poly
    kernel: &polynomial {<<: *exponential, decay: polynomial}
    sweep: *rates

  # Figure 6, at the delta that the paper prints.
  - &tails
    name: paper.tails_exp
    kernel: *exponential
    sizes: *sizes
    delta: 0.5
    top: 1
    bounds: [chebyshev, hoeffding, tail_sum]
  - {<<: *tails, name: paper.tails_poly, kernel: *polynomial, sweep: *rates}

analyses:
  rates: {uses: [delta]}
  paper_checks:
    uses: [seed, delta]
    needs:
      [paper.legendre, paper.sine_poly.rate-2, paper.sine_poly.rate-10, paper.sine_exp, paper.indicator]

figures:
  figure1:
    needs: [paper.legendre]
    title: Figure 1. The error scales with the eigenvalue
    caption: >-
      Legendre kernel with 20 terms and λ_i = exp(−(i−1)); 100 samples of 1,000 points. (a) The
      eigenvalues of the matrix. (b) Their errors, beside two scaling bounds at r = 20 and the
      largest observed error, which no non-scaling bound can undercut.
  figure2:
    needs: [paper.legendre]
    title: Figure 2. Theorems 1 and 3 on the Legendre kernel
    caption: >-
      The errors of Figure 1(b). Theorem 1 uses the largest C observed in the 100 samples, and so
      needs the eigenfunctions; Theorem 3 needs only their bound, M² = 39.
  figure3:
    needs:
      [paper_checks, paper.sine_poly.rate-2, paper.sine_poly.rate-10, paper.sine_exp, paper.sine_exp_dense]
    title: Figure 3. The sine kernel
    caption: >-
      (a) k(x, ·) for the three marked x, scaled to a peak of 1. (b–d) Errors in 100 samples of 200
      points, with Theorem 3 at four truncation points. The dark band spans the quartiles, the light
      band the errors within 1.5 interquartile ranges of them, and dots are the rest. In (d) the
      dense solver stalls at its round-off floor near i = 40, as in the paper; the graded one doesn't.
  figure4:
    needs: [paper.indicator]
    title: Figure 4. The indicator kernel
    caption: >-
      Cells of mass proportional to exp(−i/3); 100 samples of 1,000 points, with bands as in
      Figure 3. Once a cell is empty, its error is λ_i itself. (a) Equation 6. (b) Theorem 4, in its
      Chebyshev form (solid) and its Bernstein form (dash-dotted). A large r starts far above the
      panel and enters it late, if at all. (c, d) The first 50 indices of (a) and (b).
  figure5:
    needs: [paper.single_poly.rate-2, paper.single_poly.rate-10, paper.single_exp]
    title: Figure 5. The bound at its best r against the Hoeffding yardstick
    caption: >-
      Equation 2 with K = 1, which the paper leaves unstated. A real kernel with λ_i = i^−2 has
      K ≥ π²/6. The yardstick bounds |l_i − E l_i|, not |l_i − λ_i|. (d) The best r at n = 10,000.
  figure6:
    needs: [paper.tails_poly.rate-2, paper.tails_poly.rate-10, paper.tails_exp]
    title: Figure 6. Tail sums
    caption: >-
      The bounds of Equation 2 summed over i > q, each at its best r, with K = 1 and δ = 0.5. The sum
      doesn't share δ among its terms, so it carries no guarantee. The yardstick bounds
      |l_i − E l_i|.

tables:
  table1:
    analysis: rates
    title: Table 1. Rates for bounded eigenfunctions (Theorem 3)
    caption: >-
      Measured values are slopes against log n, from minimising the real bound for λ_1 over r. For
      polynomial decay r grows as a power of n, and for exponential decay as a multiple of log n. The
      error's logarithmic factor is divided out before its exponent is fitted.
  table2:
    analysis: rates
    title: Table 2. Rates for bounded kernels (Equation 2)
    caption: Measured as in Table 1.

claims:
  needs:
    - rates
    - paper_checks
    - paper.legendre
    - paper.sine_poly.rate-2
    - paper.sine_poly.rate-10
    - paper.sine_exp
    - paper.sine_exp_dense
    - paper.indicator
    - paper.single_poly.rate-2
    - paper.single_poly.rate-10
    - paper.single_exp
    - paper.tails_poly.rate-2
    - paper.tails_poly.rate-10
    - paper.tails_exp
