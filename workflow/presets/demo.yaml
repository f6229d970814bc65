# A first look at every stage and figure, in minutes on two cores.
quosr:
  seeds: 1
  corpus: { skeletons: 10000, constant_draws: 10, validation: 500, shards: 2 }
  query: { latent: 32, hidden: 64, epochs: 1, batch_size: 128 }
  model: { width: 64, blocks: 2, heads: 4, context: 101, dropout: 0.0, tokens: symbols }
  pretrain: { epochs: 5, learning_rate: 3.0e-3 }
  finetune: { epochs: 2, learning_rate: 1.5e-3 }
  test: { cases: 300 }
srne:
  seeds: 3
  trials: 3
  model: { width: 64, blocks: 2, heads: 4, dropout: 0.0 }
  pretrain: { epochs: 30 }
  evolve: { generations: 150 }
  test: { held_out: 500, novel: 200, benchmark: 2 }
baselines:
  pysr: { shards: 1 }
