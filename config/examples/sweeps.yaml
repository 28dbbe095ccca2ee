# snakemake --cores 8 --configfile config/examples/sweeps.yaml
studies: []

experiments:
  # How fast do the error and its bounds fall with n, at each width?
  - name: widths
    kernel: {name: gaussian}
    sizes: [100, 300, 1000]
    top: 10
    measured_r: []
    sweep: {kernel.gamma: [0.1, 1, 10]}

datasets:
  # Which width predicts a penguin's mass best, and would half the rows tell the same?
  - name: mass
    path: kbpipe:penguins.csv
    kernel: rbf
    columns: [bill_length_mm, bill_depth_mm, flipper_length_mm]
    target: body_mass_g
    standardize: true
    center: true
    drop_missing: true
    top: 10
    sweep: {kernel.gamma: [0.01, 0.1, 1, 10], rows: [170, 340]}
