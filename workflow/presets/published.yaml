# Real conclusions from small networks, in a few hours on two cores.
quosr:
  ablation_seeds: 1
  corpus: { constant_draws: 20, shards: 2 }
  query: { latent: 64, hidden: 128, encoder_width: 64, encoder_blocks: 2, epochs: 0.7, batch_size: 128 }
  model: { width: 96, blocks: 3, heads: 4, context: 101, dropout: 0.0, tokens: symbols }
  pretrain: { epochs: 6, learning_rate: 2.0e-3 }
  finetune: { epochs: 0.2, learning_rate: 1.0e-3 }
  test: { cases: 500, candidates: 8, fewer_points: [3, 6, 9, 15] }
  nesymres:
    budget: 0.5
    beams: 8
    learning_rate: 2.0e-3
    model: { width: 64, blocks: 2, heads: 4, context: 101, induced_blocks: 2, inducing_points: 8, pooled: 4 }
  controls: { skeletons: 8 }
  budgets: { cases: 200, validation: 500 }
  features: { train: 200000 }
  improved: { epochs: 0.05 }
srne:
  trials: 2
  model: { width: 64, blocks: 2, heads: 4, dropout: 0.0 }
  pretrain: { warm_up_steps: 0 } # a small network learns without one
  evolve: { control_generations: 1000 }
  pareto: { trials: 20, gradient_trials: 5 }
  repaired:
    seeds: 1
    ablation_seeds: 1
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
engine:
  corpus: { skeletons: 24000, textbook: 32000, rows_per_form: 36 }
  proposer: { width: 384, blocks: 2, epochs: 9, batch_size: 512 }
baselines:
  pysr: { shards: 2 }
  symformer:
    budget: 0.5
    learning_rate: 2.0e-3
    model: { width: 64, encoder_width: 48, blocks: 2, heads: 4, context: 101, induced_blocks: 2, inducing_points: 8, pooled: 4 }
