# Real conclusions from small networks, in a few hours on two cores.
quosr:
  corpus: { constant_draws: 25, shards: 2 }
  query: { latent: 64, hidden: 128, epochs: 2, batch_size: 128 }
  model: { width: 96, blocks: 3, heads: 4, context: 101, dropout: 0.0, tokens: symbols }
  pretrain: { epochs: 6, learning_rate: 2.0e-3 }
  finetune: { epochs: 1, learning_rate: 1.0e-3 }
srne:
  trials: 2
  model: { width: 64, blocks: 2, heads: 4, dropout: 0.0 }
baselines:
  pysr: { shards: 2 }
