# A first look at every stage and figure, in minutes on two cores.
quosr:
  seeds: 1
  ablation_seeds: 1
  ablate_on_file: false
  corpus: { skeletons: 6000, constant_draws: 10, validation: 300, shards: 2 }
  query: { latent: 32, hidden: 64, encoder_width: 32, encoder_blocks: 1, epochs: 0.4, batch_size: 96 }
  model: { width: 64, blocks: 2, heads: 4, context: 101, dropout: 0.0, tokens: symbols }
  pretrain: { epochs: 6, learning_rate: 3.0e-3 }
  finetune: { epochs: 0.25, learning_rate: 1.0e-3 }
  test: { cases: 200, fewer_points: [3, 9, 15] }
  nesymres:
    budget: 0.25
    learning_rate: 3.0e-3
    model: { width: 32, blocks: 2, heads: 2, context: 101, induced_blocks: 1, inducing_points: 8, pooled: 4 }
  budgets: { points: [6, 9, 15, 30], cases: 100, curves: 10000, validation: 100 }
  features: { train: 60000, validation: 200, cases: 300, curves: 10000 }
  improved: { epochs: 0.05, validation: 200 }
srne:
  seeds: 3
  trials: 3
  leaky_seeds: 1
  model: { width: 64, blocks: 2, heads: 4, dropout: 0.0 }
  pretrain: { epochs: 20, warm_up_steps: 0 } # with 15, no child beat its initial network in 80 generations
  evolve: { generations: 100, control_generations: 50 }
  pareto: { variant_trials: 2 }
  test: { held_out: 500, novel: 200, benchmark: 1 }
  repaired:
    seeds: 1
    ablation_seeds: 1
    method:
      equations: 100000
      hidden: 256
      encoder_blocks: 1
      width: 48
      blocks: 2
      heads: 4
      numeric_rows: 2
      epochs: 1
      batch_size: 128
      learning_rate: 3.0e-3
srbench: { rows: 256, composite: 10, splits: 2 }
online:
  laws: { train: 3000, validation: 12, test: 24 }
  points: [8, 16, 24]
  uniform_points: [48]
  effort: 0.2
  seeds: 1
  query: { epochs: 4 }
  policy: { epochs: 1 }
engine:
  corpus: { skeletons: 2000, textbook: 4000, rows_per_form: 24 }
  proposer: { width: 128, blocks: 1, epochs: 4, batch_size: 512 }
  test: { cases: 60, real_noise: 20, intervals: 112, defaults: 28, bands: 28 }
  several: { generated: 9, boxes: 10 }
baselines:
  pysr: { shards: 1 }
  symformer:
    budget: 0.25
    learning_rate: 3.0e-3
    model: { width: 32, encoder_width: 32, blocks: 2, heads: 2, context: 101, induced_blocks: 1, inducing_points: 8, pooled: 4 }
