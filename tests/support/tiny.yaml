# Every stage in seconds, on top of the demo preset. The results mean nothing.
preset: demo
quosr:
  corpus: { skeletons: 24, constant_draws: 4, validation: 8, shards: 1 }
  query: { latent: 4, hidden: 8, epochs: 1, batch_size: 16 }
  model: { width: 8, blocks: 1, heads: 2 }
  pretrain: { epochs: 8, batch_size: 16, learning_rate: 0.02 }
  finetune: { epochs: 1, batch_size: 16 }
  test: { cases: 8, candidates: 3, starts: 2 }
srne:
  seeds: 2
  trials: 1
  corpus: { train: 64, validation: 8 }
  model: { width: 8, blocks: 1, heads: 2, dropout: 0.1 }
  pretrain: { epochs: 8, batch_size: 16, learning_rate: 0.02 }
  evolve: { generations: 4, equations: 8, parents: 3 }
  test: { held_out: 8, novel: 4, benchmark: 1 }
baselines:
  pysr: { enabled: false, iterations: 2, populations: 4 }
figures:
  dpi: 50
