# Defaults for the target `online`, which compares designs on laws of two to four variables.
# To change one, set it in config.yaml or on the command line.

online:
  laws: { train: 30000, validation: 120, test: 201 } # generated; the test adds engine.test.several
  noise: 0.02 # as a fraction of each y
  tolerance: 0.05 # a law is recovered if 95% of the formula's relative errors are within this
  points: [8, 12, 16, 24, 48] # every design is scored with these budgets
  focus_points: 16 # `best_fixed` is chosen with this one, and controls and further seeds get it alone
  uniform_points: [96] # further budgets of `uniform`, against which the other arms are valued
  effort: 0.4 # of the search that fits every design's points
  shards: 2 # jobs for each arm and seed
  seeds: 3 # of each arm that is trained
  networks: [query_as_printed, query] # recipes of QUOSR's network, as in quosr.designs
  query: { latent: 64, hidden: 128, epochs: 6, batch_size: 128 } # these replace their keys
  policy: # The network of the arm `learned`. Its training keys are as in quosr.query.
    hidden: 32
    epochs: 0.25
    batch_size: 48
    optimizer: adam
    learning_rate: 5.0e-3
    schedule: cosine
    betas: [0.9, 0.98]
    weight_decay: 0.0
    clip: 1.0
  training_points: 24 # a network measures each training law so often
  own_designs: [] # further arms, from methods.designs
