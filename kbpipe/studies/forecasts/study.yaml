title: Forecasts for more rows
findings: [vendi_ahead, estimates]
summary: >-
  In many dimensions a sample's spectrum is spread out by factors, so its sums depend on the number of
  rows. Here four populations with known spectra show how well 200 rows forecast 2,000, and the
  population itself. All the forecasts are approximate.

analyses:
  forecast_trials: {uses: [seed]}

figures:
  forecast_curves:
    needs: [forecast_trials]
    title: The Vendi score of more rows
    caption: >-
      The forecast from one sample of 200 rows, with its approximate 95% ends, beside the scores of other
      samples that really have those rows. The dashed line is the population's, where that is known.
  forecast_eigenvalues:
    needs: [forecast_trials]
    title: Eigenvalues without their bias
    caption: >-
      The eigenvalues of the same samples, their estimates, and the true eigenvalues.

tables:
  forecast_errors:
    analysis: forecast_trials
    title: Errors of the forecasts
    caption: >-
      Medians over three samples of 200 rows. The first two errors are of the Vendi score of 2,000 rows,
      as shares of it: that of the sample's own score, and that of the forecast. The next two are root
      mean squares of the error in log λ_i over the top 50.

claims:
  needs: [forecast_trials]
