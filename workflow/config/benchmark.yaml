# Defaults for the target `engine`, which trains and tests the search behind `askfit fit`.
# To change one, set it in config.yaml or on the command line.

engine:
  corpus: # The library holds every form that is drawn.
    skeletons: 60000 # draws from QUOSR's generator
    textbook: 80000 # draws of powers, ratios, decays, peaks, steps and waves
    rows_per_form: 96 # training functions for a form that was drawn once; commoner forms get more
  proposer: # The network that ranks the library. Its training keys are as in quosr.query.
    width: 512
    blocks: 3
    embedding: 64 # dimensions, for a table and for a form
    epochs: 40
    batch_size: 2048
    optimizer: adam
    learning_rate: 2.0e-3
    schedule: cosine
    betas: [0.9, 0.98]
    weight_decay: 0.05
    clip: 1.0
  policy: { latent: 64, hidden: 128 } # how the query network in the test of designs differs from quosr.query
  test:
    weights: trained # or shipped, which tests the package's own weights and trains nothing
    rows: null # a JSON Lines file in SymbolicGPT's format, with X; null generates the rows
    formulas: null # a CSV file of known formulas to recover
    nist: null # a folder of NIST's nonlinear regression files
    measured: null # a folder of measured tables
    several: null # a folder of CSV files of multivariate laws
    cases: 1000 # rows that are generated when `rows` is null
    real_noise: 300 # tables of each kind: with outliers, with unequal errors, or with no law at all
    intervals: 2000 # tables under each error model, for the constants' intervals
    defaults: 504 # tables under each error model, fitted with no statement about their errors
    bands: 280 # tables for the bands around a formula that was searched for
    every: 10 # the comparison with PySR and Operon uses rows 0, 10, 20 and so on
    noise: [0.0, 0.01, 0.05] # in that comparison, as fractions of each function's standard deviation
    pysr_noise: null # those of the levels at which PySR runs, since it is slow; null is all
    efforts: [0.0625, 0.25, 1.0] # of the search in that comparison; 1 is its default
  discover: # The test of designs, all of which use the same search.
    every: 2 # it uses rows 0, 2, 4 and so on
    points: 9
    noise: 0.01
  pysr: # The budget for each case is PySR 0.16.8's default. baselines.pysr.enabled turns it off.
    iterations: 40
    populations: 15
    max_size: 20 # nodes
  operon:
    enabled: true # false leaves Operon out, and needs no pyoperon
    evaluations: 300000 # the budget for each case
    population: 1000 # formulas in each generation
    optimizer_iterations: 10 # Levenberg-Marquardt steps on each child
    max_length: 50 # nodes, which is its default
  several: # The multivariate laws are those of `test.several`, and generated ones.
    generated: 30
    rows: 256
    noise: 0.01 # as a fraction of each y
    few_rows: 40
    spare_columns: 3 # on which y does not depend
    boxes: 100 # generated laws on which `discover` is compared with a Latin hypercube
    box_points: 20
    box_noise: 0.03 # as a fraction of y's standard deviation
    # The baselines get the laws clean and noisy, and also `test.formulas` and `test.nist`.
    pysr: { iterations: 15, populations: 15, max_size: 30 }
    pysr_every: 3 # PySR gets one law in so many
    operon: { evaluations: 250000, population: 1000, optimizer_iterations: 10, max_length: 40 }

srbench: # The target `srbench` tests the same search by SRBench's rules.
  rows: 1000
  noise: [0.0, 0.01, 0.1] # as fractions of y's root mean square
  suites: [feynman] # files of laws in engine.test.several, if that names a folder
  composite: 80 # generated laws of waves, inverse functions, peaks, shifts and long sums
  effort: 1.0 # of the search; 1 is its default
  test:
    tabular: null # a folder of CSV files with no law behind them, whose last column is y
  splits: 5 # of each such table into three quarters for fitting and one for scoring
  # baselines.pysr.enabled and engine.operon.enabled turn these two off.
  pysr: { iterations: 5, populations: 15, max_size: 30 }
  pysr_every: 3 # PySR gets one law in so many
  # Of six settings tried on other draws of 20 laws, this one recovered the most.
  operon: { evaluations: 200000, population: 1000, optimizer_iterations: 1, max_length: 30 }
