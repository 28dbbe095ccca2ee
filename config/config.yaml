# The defaults. config/README.md describes every key; your own file needs only those it changes.
seed: 0
delta: 0.05
results: results
studies: [paper, beyond, data, forecasts, rkhs]
experiments: []
datasets: []
