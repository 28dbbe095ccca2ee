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

# kbpipe/data/README.md, added by the hook. The pages that use the penguins link to their credit.
not_in_nav: penguins.md

nav:
  - Start:
      - index.md
      - "Tutorial: components": tutorials/components.md
      - "Tutorial: a Gaussian process": tutorials/gaussian-process.md
      - "Tutorial: diversity": tutorials/diversity.md
  - Guide:
      - intervals.md
      - kernels.md
      - dependence.md
      - answers.md
      - forecasts.md
      - contrast.md
      - publishing.md
      - sklearn.md
      - known-spectra.md
  - Workflow:
      - config.md # config/README.md, added by the hook
      - cluster.md
      - troubleshooting.md
  - Reference:
      - api.md
      - cli.md
      - files.md
      - results.md
      - benchmarks.md
      - changelog.md # CHANGELOG.md, added by the hook
  - Theory:
      - theory.md
      - sharper-bounds.md
      - guaranteed.md
      - approximate.md
      - forecast-theory.md
      - solvers.md
      - rkhs.md
  - Contributing:
      - architecture.md
