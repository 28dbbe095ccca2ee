title: Intervals from data alone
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

tables:
  interval_coverage:
    analysis: data_coverage
    title: Coverage of both intervals
    caption: >-
      The penguins serve as a population whose spectrum is known exactly. Each sample draws 1,000 rows
      with replacement. Coverage is the mean over the top 20 eigenvalues, and width is the median of
      (upper − lower)/λ_i.

claims:
  needs: [data_coverage]
