title: Intervals from data alone
findings: [guaranteed_centred, approximate_centred]
summary: >-
  The true spectrum of real data is unknown, so these intervals come from the rows themselves. The
  Palmer penguins were measured by Kristen Gorman and the Palmer Station LTER, and are under CC0.

datasets:
  - name: data.penguins
    path: kbpipe:penguins.csv
    kernel: {name: rbf, gamma: 0.25}
    columns: [bill_length_mm, bill_depth_mm, flipper_length_mm, body_mass_g]
    standardize: true
    drop_missing: true
    center: true

analyses:
  data_coverage: {uses: [seed, delta]}
  data_attacks: {uses: [seed]}
  data_scenarios: {uses: [seed]}

figures:
  interval_width:
    needs: [data_coverage, data_attacks]
    title: Width of the guaranteed interval
    caption: >-
      Above, its mean width with the penguins as the population, beside the range of the middle 95% of
      l_i in 300 samples. Below, its misses in 20 samples of each hard population, at δ = 0.8.
  interval_ties:
    needs: [data_scenarios]
    title: The approximate interval at ties and heavy tails
    caption: >-
      Coverage in 40 samples of 100 to 200 rows, so each share has a standard error of about 0.04. With
      heavy tails the interval covers too little, and a flag says so.
  interval_dependence:
    needs: [data_scenarios]
    title: The approximate interval for dependent rows
    caption: >-
      Coverage in 40 samples of six normal columns under the linear kernel. Rows of one group have the
      correlation 0.8. Without its key, the same sample is taken as independent rows.

tables:
  interval_coverage:
    analysis: data_coverage
    title: Coverage of the intervals
    caption: >-
      The penguins serve as a population whose spectrum is known exactly. Each sample draws 1,000 rows
      with replacement. Coverage is the mean over the top 20 eigenvalues, and width is the median of
      (upper − lower)/λ_i. guaranteed is the default method, and chernoff that method alone.

claims:
  needs: [data_coverage, data_attacks, data_scenarios]
