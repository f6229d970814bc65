# The settings for results/published. Each study is sized for about two hours on two cores.
# `make reproduce` runs them into results/reproduced, and compares the two folders.
quosr:
  corpus: { constant_draws: 20, shards: 2 }
  query: { latent: 64, hidden: 128, encoder_width: 64, encoder_blocks: 2, epochs: 0.7, batch_size: 128 }
  model: { width: 96, blocks: 3, heads: 4, context: 101, dropout: 0.0, tokens: symbols }
  pretrain: { epochs: 6, learning_rate: 2.0e-3 }
  finetune: { epochs: 0.2, learning_rate: 1.0e-3 }
  test: { cases: 500, download: true, candidates: 8, fewer_points: [3, 6, 9, 12, 15, 21] }
  nesymres:
    budget: 0.5
    beams: 8
    learning_rate: 2.0e-3
    model: { width: 64, blocks: 2, heads: 4, context: 101, induced_blocks: 2, inducing_points: 8, pooled: 4 }
  controls: { skeletons: 8 }
  budgets: { cases: 200, validation: 500, askers: [] }
  features: { train: 200000, askers: [query, query_slope] }
  improved: { epochs: 0.03 }
srne:
  trials: 2 # these run for 10,000 generations, and the other 18 stop with the controls
  model: { width: 64, blocks: 2, heads: 4, dropout: 0.0 }
  pretrain: { warm_up_steps: 0 } # a small network learns without one
  evolve: { control_generations: 500 } # by then the paper has seen most of its gain
  pareto: { trials: 20, gradient_trials: 5, variant_trials: 3 }
  literal: { trials: 20, generations: 100, controls: false }
  test: { benchmark: 10 } # PySR takes a third of a minute for each sample
  repaired:
    seeds: 1
    ablation_seeds: 1
    ablations: [repaired_form_only]
    method:
      equations: 800000
      hidden: 384
      encoder_blocks: 2
      width: 64
      blocks: 2
      heads: 4
      numeric_rows: 4
      epochs: 32
      batch_size: 256
      learning_rate: 3.0e-3
baselines:
  pysr: { shards: 1 }
  symformer:
    budget: 0.5
    learning_rate: 2.0e-3
    model: { width: 64, encoder_width: 48, blocks: 2, heads: 4, context: 101, induced_blocks: 2, inducing_points: 8, pooled: 4 }
engine:
  corpus: { skeletons: 24000, textbook: 32000, rows_per_form: 36 }
  proposer: { width: 384, blocks: 2, epochs: 9, batch_size: 512 }
  test: { weights: shipped, real_noise: 150, pysr_noise: [0.01], efforts: [0.0625, 1.0] }
  discover: { every: 6 }
  several: { boxes: 80, pysr: { iterations: 10 } }
