# The jobs' environment under `--sdm conda`. kbpipe itself comes from the run that starts them.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  # The versions of constraints.txt, so that the numbers are those of a run without conda.
  - pip:
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numpy==2.4.6
      - pandas==3.1.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - scipy==1.17.1
      - seaborn==0.13.2
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
