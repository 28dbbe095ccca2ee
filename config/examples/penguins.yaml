# From a table with labels and gaps to a report: snakemake --cores 8 --configfile <this file>
studies: []

datasets:
  # What are the main ways in which penguins differ, and how many of them tell the species?
  - &penguins
    name: penguins
    path: kbpipe:penguins.csv
    columns: [bill_length_mm, bill_depth_mm, flipper_length_mm, body_mass_g]
    categorical: [island, sex]
    target: species
    drop_missing: true
    standardize: true
    center: true
    kernel: {name: rbf, gamma: 0.1}
    top: 10

  # Would another width predict better?
  - <<: *penguins
    name: widths
    sweep: {kernel.gamma: [0.01, 0.1, 1, 10]}
