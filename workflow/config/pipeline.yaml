# Defaults for how the pipeline runs. To change one, set it in config.yaml or on the command line.

run: null # a name keeps a run in results/<preset>@<name>/, and reuses the jobs that are the same

compute: # Changing these reruns nothing.
  device: auto # auto (CUDA if present, and always in a job that holds a GPU), cpu or cuda
  threads: 1 # for each job that runs a network; the last digits of CPU results depend on it
  checkpoint_seconds: 300 # how often long jobs save their state; less often above 500 MB
  require_learning: true # a job fails if its network does not beat simple baselines

quosr:
  test: # These keys apply when quosr.test.file names no file.
    download: null # whether to download the 966 public functions; null is true for `paper` only
    url: null # a mirror to download them from; null is GitHub
    sha256: null # of what is downloaded; null is that of the 966 functions

srne:
  test:
    file: null # further test equations for SRNE and PySR, one on each line

# Your own method's formulas are scored as an arm: `my_method: { generated: formulas.csv }`.
predictions: {}

methods: # Your own code, as in `steepest: "mine.py:steepest"`. See docs/pipeline/methods.md.
  designs: {} # f(x, y, bounds, n, rng) returns the next points
  regressors: {} # each has fit and predict, and may have sympy

# The target `sweep` makes a run for each value: `srne.evolve.mutation_size: [0.003, 0.01, 0.03]`.
sweep: {}

figures:
  dpi: 200 # of the PNG files
