# Defaults for the target `quosr_extras`. None of these values is the paper's.
# To change one, set it in config.yaml or on the command line.

quosr:
  extra_designs: [grid, chebyshev, query_unguarded] # further main arms, as in quosr.designs
  variants:
    query_unguarded: { repulsion: 0 }
    query_slope: { slope_clip: 10 }
    query_slope_unguarded: { slope_clip: 10, repulsion: 0 }
    query_slope_qbp: { slope_clip: 10, strategy: point }
  controls: # The regressors without a network.
    skeletons: 32 # `commonest` fits this many of training's skeletons
    starts: 16 # Levenberg-Marquardt runs for each skeleton
    true_starts: 200 # the most runs that `true_skeleton` makes
  budgets: # The tests with few, noisy points.
    skeletons: 400 # in the library with which every design's points are fitted
    points: [6, 9, 12, 18, 30]
    noise: [0.0, 0.01, 0.05] # as fractions of each function's standard deviation
    cases: 1000 # the sweep uses the first of the generated cases, and the first seed
    focus_points: 9 # one condition gets every case and seed, and `improved` trains on it
    focus_noise: 0.01
    room_points: [6, 9, 30] # at that noise, `best_fixed` and the adaptive designs get these too
    askers: [query_slope, query_slope_unguarded] # variants that are scored beside them
    curves: 50000 # training functions that form the prior of `bayes`
    validation: 1000 # rows on which `best_fixed` is chosen
  improved: # The policy of the arm `query_improved`. Its training keys are as in quosr.query.
    hidden: 32 # width of its network
    exploration: 0.3 # the jitter of x in training, in spacings of the nodes
    validation: 500 # rows on which its checkpoint is chosen
    epochs: 0.2
    batch_size: 32 # functions, each measured twice
    optimizer: adam
    learning_rate: 1.0e-3
    schedule: cosine
    betas: [0.9, 0.999]
    weight_decay: 0.0
    clip: 1.0
  features: # The test on curves with a sharp feature at an unknown place.
    points: 12
    noise: 0.05
    train: 500000 # rows that the networks learn from
    validation: 500 # rows on which checkpoints and `best_fixed` are chosen
    cases: 1000
    curves: 20000 # further rows, which form the prior of the regressor and of `bayes`
    askers: # query networks that are trained afresh on these curves
      [query_as_printed, query_unguarded, query, query_slope, query_slope_unguarded, query_slope_qbp]
    adaptive: # The policy of `query_adaptive`, and of `askfit suggest --strategy quosr`.
      hidden: 64 # width of its network
      epochs: 0.1
      batch_size: 16
      optimizer: adam
      learning_rate: 3.0e-3
      schedule: cosine
      betas: [0.9, 0.99]
      weight_decay: 0.0
      clip: 1.0
