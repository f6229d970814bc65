# Defaults for the target `srne_extras`. None of these values is the paper's.
# To change one, set it in config.yaml or on the command line.

srne:
  evolve:
    control_generations: 10000 # the controls stop here, and the trials are scored here too
  pareto: # The arm `srne_pareto`, its controls and its variants.
    trials: null # null is srne.trials; any beyond that many stop with the controls
    gradient_trials: null # of the gradient control, which is the slowest arm; null is all trials
    variant_trials: 5 # of each variant, which stops with the controls too
    variants: # Each may change how srne.evolve breeds children, or set the keys shown here.
      srne_pareto_undertrained: { founder_epochs: 1 } # epochs of its initial network's pretraining
      srne_pareto_fresh: { fresh_equations: true, bounded_error: false, mutation_size: 0.003 }
  literal: # The arm `srne`, whose parents are different networks.
    trials: null # null is srne.trials
    generations: null # null is srne.evolve.generations
    controls: true # whether it too gets a CE-only control and a gradient control
  full_size: # The target `srne_full_size` runs one trial at the paper's size, under any preset.
    model: { width: 512, blocks: 8, heads: 8, dropout: 0.1 } # these replace keys of srne.model
    pretrain: { epochs: 50, warm_up_steps: 100 } # these replace keys of srne.pretrain
    generations: 300
  repaired:
    seeds: 3
    ablation_seeds: 3 # repeats of each ablation
    method:
      equations: 3000000 # draws for the stream, of which about half are defined and in range
      longest: 15 # tokens
      length_power: 0.25 # a length's frequency is the paper's to this power, so 0 is uniform
      canonical: true # each function is written in one way, the shortest that was drawn
      encoder: curve # curve (an MLP on the interpolated points) or pointnet (the paper's)
      grid: 32 # nodes on which the curve is resampled
      hidden: 2048 # width of that MLP
      encoder_blocks: 2 # its residual blocks
      width: 384 # of the GPT
      blocks: 6
      heads: 6
      numeric_weight: 0.03 # of the expected numeric reward, beside cross-entropy
      numeric_rows: 16 # rows of each batch for which equations are sampled
      numeric_samples: 4 # for each of those rows
      step_cost: 1.45 # a step's time over that of repaired_form_only; epochs is divided by it
      epochs: 500 # of 100,000 fresh pairs
      batch_size: 1024 # this key and the rest are as in quosr.query
      optimizer: adam
      learning_rate: 6.0e-4
      schedule: cosine
      betas: [0.9, 0.95]
      weight_decay: 0.01
      clip: 1.0
    sampling: # The protocol `sampled`.
      samples: 1024 # for each case
      temperature: 0.7
    ablations: # These are names from `variants`.
      - repaired_form_only
      - repaired_more_numeric
      - repaired_pointnet
      - repaired_short
      - repaired_any_spelling
      - repaired_few
    variants: # Each is a method that differs in the keys given.
      repaired_form_only: { numeric_weight: 0, step_cost: 1 }
      repaired_more_numeric: { numeric_weight: 0.3 }
      repaired_pointnet: { encoder: pointnet, step_cost: 2 }
      repaired_short: { length_power: 1 }
      repaired_any_spelling: { canonical: false }
      repaired_few: { equations: 10000 }
