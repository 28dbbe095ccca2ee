# A kernel and a bound of your own: snakemake --cores 8 --configfile config/examples/own_code.yaml
studies: []
results: results/own_code
experiments:
  - name: cosine
    kernel: {name: config/examples/cosine_kernel.py, smoothness: 4}
    sizes: [200, 1000]
    top: 50
    bounds: [bounded_eigenfunctions, relative, best, config/examples/normal_guess.py]
