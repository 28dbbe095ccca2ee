title: Why the spectrum matters
source: the lecture notes
own_claims: [dimension_limits]
findings: [learning_curves, dimension_limits]
summary: >-
  The statements of a set of unsigned lecture notes on reproducing kernel Hilbert spaces, each tried on
  numbers. At the end, the bounds on the eigenvalues give bounds on the effective dimension.

experiments:
  - &eigenvalues_only
    name: rkhs.circle
    kernel: {name: periodic, length_scale: 0.5}
    sizes: [64]
    points: grid
    top: 21
    measured_r: []
    bounds: []
  # The effective dimension needs every eigenvalue that isn't 0.
  - <<: *eigenvalues_only
    name: rkhs.smooth
    kernel: {name: sine, decay: exponential, rate: 1, terms: 20}
    sizes: [1000]
    points: iid
    top: 20
    replicates: 1000
    batch_size: 1000
  - <<: *eigenvalues_only
    name: rkhs.rough
    kernel: brownian
    sizes: [200]
    points: iid
    top: 200
    replicates: 400
    batch_size: 400

analyses:
  rkhs_spaces: {uses: [seed]}
  rkhs_spectra: {uses: [seed], needs: [rkhs.circle]}
  rkhs_dimension: {uses: [delta], needs: [rkhs.smooth, rkhs.rough]}

figures:
  reproducing_property:
    needs: [rkhs_spaces]
    title: The reproducing property
    caption: >-
      The inner product of f(z) = z·sin(2z)·exp(−z) with k_x, by quadrature, gives back f(x). It
      never passes ‖k_x‖‖f‖.
  greens_functions:
    needs: [rkhs_spaces]
    title: Green's functions and smoothness
    caption: >-
      Above, both kernels beside finite-difference solutions of their equations on 20 cells. Below,
      k(x,x) on the d-dimensional torus as more frequencies enter; it levels off only for m > d/2.
  representer_theorem:
    needs: [rkhs_spaces]
    title: The representer theorem
    caption: >-
      Ridge regression with 300 features of min(x,z) equals the fit with one coefficient for each of
      the 15 points. An optimiser that starts far outside their span ends inside it.
  rademacher_complexity:
    needs: [rkhs_spectra]
    title: Rademacher complexity
    caption: >-
      The unit ball's complexity from 2,000 draws of the signs, with two standard errors. It nears the
      trace bound where the spectrum is flat (periodic, length scale 0.3), and is furthest from it
      where one eigenvalue dominates (Gaussian, γ = 0.05).
  shift_invariance:
    needs: [rkhs_spectra]
    title: Shift invariance
    caption: >-
      The periodic kernel with length scale 0.5. On a grid its eigenvalues are its Fourier
      coefficients, and its eigenvectors span the Fourier modes; on random points, nearly.
  ridge_filter:
    needs: [rkhs_spectra]
    title: Ridge as a spectral filter
    caption: >-
      For min(x,z) on 100 points: the weights, whose sum is the effective dimension, and the fits
      rebuilt from them. Below, the norm of sin 2πx, which is in the space, and of a step, which is
      not, and their learning curves at the best ridge (mean and two standard errors of 20 samples).
  integral_operator:
    needs: [rkhs_spectra]
    title: The matrix as an integral operator
    caption: >-
      The Gaussian kernel with γ = 0.5 under N(0, 1). Left, the root mean square error of the matrix
      applied to cos x, and of the first three extended eigenvectors. Right, those from 200 points.
  effective_dimension:
    needs: [rkhs_dimension]
    title: Bounds on the effective dimension
    caption: >-
      Guaranteed bounds on Σ l_i/(l_i + ρ), which hold for all ρ at once, around the middle 95% of the
      samples. The sine kernel has λ_i = exp(−i) and 20 terms.

tables:
  smoothness:
    analysis: rkhs_spaces
    title: When the kernel is bounded
    caption: >-
      Doubling the frequency cutoff adds 2 to the power of the exponent times as much as the doubling
      before. In theory the exponent is d − 2m. m = 0 is plain L².
  dimension_coverage:
    analysis: rkhs_dimension
    title: Coverage of the effective dimension
    caption: >-
      A miss is a sample outside the bounds at any of 13 ridges. The width is the median of
      (upper − lower) over the observed dimension.

claims:
  needs: [rkhs_spaces, rkhs_spectra, rkhs_dimension]
