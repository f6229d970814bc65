# Every stage in seconds, on top of the demo preset. The results mean nothing.
preset: demo
quosr:
  designs: [uniform, query]
  extra_designs: [grid, query_unguarded]
  ablations: [query_expr]
  corpus: { skeletons: 24, constant_draws: 4, validation: 8, shards: 1 }
  query: { latent: 4, hidden: 8, encoder_width: 8, epochs: 1, batch_size: 16 }
  model: { width: 8, blocks: 1, heads: 2 }
  pretrain: { epochs: 8, batch_size: 16, learning_rate: 0.02 }
  finetune: { epochs: 1, batch_size: 16 }
  test: { cases: 8, fewer_points: [4], candidates: 3, starts: 2 }
  nesymres: { learning_rate: 0.02, beams: 3, starts: 2, model: { width: 8, blocks: 1 } }
  controls: { skeletons: 3, starts: 2, true_starts: 2 }
  budgets: { skeletons: 5, points: [6, 9], noise: [0, 0.01], cases: 4, room_points: [6], askers: [], validation: 2 }
  features: { points: 5, train: 32, validation: 4, cases: 8, curves: 50, askers: [query], adaptive: { hidden: 4, epochs: 1, batch_size: 16 } }
  improved: { hidden: 4, validation: 4, epochs: 1, batch_size: 16 }
srne:
  seeds: 2
  trials: 1
  corpus: { train: 64, validation: 8 }
  model: { width: 8, blocks: 1, heads: 2, dropout: 0.1 }
  pretrain: { epochs: 8, batch_size: 16, learning_rate: 0.02 }
  evolve: { generations: 4, control_generations: 2, equations: 8, parents: 3 }
  pareto: { variant_trials: 1 }
  full_size: { model: { width: 16, blocks: 1, heads: 2 }, pretrain: { epochs: 8, warm_up_steps: 0 }, generations: 3 }
  test: { held_out: 8, novel: 4, benchmark: 1 }
  repaired:
    method: { equations: 200, longest: 5, hidden: 8, width: 8, blocks: 1, epochs: 0.01, batch_size: 64 }
    sampling: { samples: 40 }
    ablations: [repaired_form_only]
baselines:
  pysr: { enabled: false, iterations: 2, populations: 4 }
  symformer: { learning_rate: 0.02, samples: 4, model: { width: 8, encoder_width: 4, blocks: 1 } }
engine:
  corpus: { skeletons: 20, textbook: 20, rows_per_form: 4 }
  proposer: { width: 8, embedding: 4, epochs: 1, batch_size: 64 }
  test: { cases: 4, real_noise: 2, intervals: 2, defaults: 2, bands: 2, every: 2, noise: [0.01], efforts: [0.02] }
  discover: { points: 5 }
  policy: { latent: 4, hidden: 8 }
  pysr: { iterations: 2, populations: 4 }
  operon: { evaluations: 2000, population: 50 }
  several:
    generated: 2
    rows: 30
    few_rows: 12
    boxes: 4
    box_points: 12
    pysr: { iterations: 1, populations: 2 }
    operon: { evaluations: 2000, population: 50 }
srbench:
  rows: 30
  noise: [0.0, 0.1]
  composite: 2
  effort: 0.02
  splits: 2
  pysr: { iterations: 1, populations: 2 }
  operon: { evaluations: 2000, population: 50 }
online:
  laws: { train: 24, validation: 6, test: 6 }
  points: [9, 15]
  focus_points: 9
  uniform_points: [20]
  effort: 0.02
  seeds: 1
  networks: [query]
  query: { latent: 4, hidden: 8, epochs: 1, batch_size: 4 }
  policy: { hidden: 4, epochs: 1, batch_size: 6 }
  training_points: 6
figures:
  dpi: 50
