# micromamba create -f environment.yml, from the top of a checkout.
name: kbpipe
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  # Snakemake is not on conda-forge. constraints.txt pins every package.
  - pip:
      - -c constraints.txt
      - -e .[test]
