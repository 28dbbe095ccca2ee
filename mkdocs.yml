site_name: kbpipe
site_description: How far are the eigenvalues of a kernel matrix from the true ones?
use_directory_urls: false # so that site/index.html opens from disk

theme:
  name: readthedocs
  highlightjs: false # it would load from the network; Pygments colours the code instead
  navigation_depth: 3
extra_css: [theme/extra.css]
hooks: [docs/theme/hooks.py]
exclude_docs: |
  theme/*.py
  __pycache__/
watch: [kbpipe, config]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true, pygments_style: default}
  - pymdownx.superfences
  - toc: {permalink: "#"}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/theme/parameters.py]
            heading_level: 3
            inherited_members: true
            filters: ["!^_"]
            members_order: source
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - quickstart.md
  - Tutorials:
      - tutorials/components.md
      - tutorials/gaussian-process.md
      - tutorials/diversity.md
  - How-to:
      - data.md
      - approximate.md
      - kernels.md
      - matrices.md
      - dependence.md
      - components.md
      - sums.md
      - contrast.md
      - sklearn.md
      - sweeps.md
      - bounds.md
      - covariance.md
      - extending.md
      - shards.md
      - cluster.md
  - Reference:
      - config.md # config/README.md, added by the hook
      - files.md
      - results.md
      - cli.md
      - api.md
      - benchmarks.md
      - changelog.md # CHANGELOG.md, likewise
      - architecture.md
      - The shipped penguins: penguins.md # kbpipe/data/README.md, likewise
  - Theory and proofs:
      - theory.md
      - sharper-bounds.md
      - guaranteed.md
      - methods/approximate.md
      - methods/sums.md
      - methods/components.md
      - methods/contrast.md
      - solvers.md
      - rkhs.md
