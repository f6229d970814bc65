preset: tiny
seed: 0
compute:
  device: cpu
  threads: 1
  checkpoint_seconds: 300
quosr:
  seeds: 1
  designs:
  - uniform
  - query
  ablation_seeds: 1
  ablations:
  - query_expr
  ablate_on_file: false
  corpus:
    skeletons: 24
    constant_draws: 4
    validation: 8
    shards: 1
    max_depth: 3
    max_characters: 100
    constant_range: 2.1
    x_limit: 3.0
    score_limit: 5.0
    points: 30
  query:
    latent: 4
    hidden: 8
    points_per_step: 3
    intersection: attention
    similarity: kl
    representation: data
    strategy: distribution
    encoder_width: 8
    encoder_blocks: 1
    temperature: 1.0
    repulsion: 0.3
    repulsion_width: 0.25
    slope_clip: 0.0
    epochs: 1
    batch_size: 16
    optimizer: adam
    learning_rate: 0.001
    schedule: cosine
    betas:
    - 0.9
    - 0.999
    weight_decay: 0.0
    clip: 1.0
  variants:
    query_unguarded:
      repulsion: 0
    query_as_printed:
      repulsion: 0
      optimizer: sgd
      learning_rate: 0.001
      schedule: constant
      clip: null
    query_mean:
      intersection: mean
    query_max:
      intersection: max
    query_cosine:
      similarity: cosine
      temperature: 0.1
    query_expr:
      representation: expr
    query_expr_qbs:
      representation: expr
      strategy: set
    query_qbs:
      strategy: set
    query_qbp:
      strategy: point
  model:
    width: 8
    blocks: 1
    heads: 2
    context: 101
    dropout: 0.0
    batch_norm: true
    layer_norm: true
    tokens: symbols
  pretrain:
    epochs: 8
    batch_size: 16
    optimizer: adam
    learning_rate: 0.02
    schedule: cosine
    betas:
    - 0.9
    - 0.95
    weight_decay: 0.1
    clip: 1.0
  finetune:
    epochs: 1
    batch_size: 16
    optimizer: adam
    learning_rate: 0.001
    schedule: cosine
    betas:
    - 0.9
    - 0.95
    weight_decay: 0.1
    clip: 1.0
  test:
    cases: 8
    file: my test.jsonl
    fewer_points:
    - 4
    nucleus: 0.7
    candidates: 3
    starts: 2
  nesymres:
    budget: 0.5
    learning_rate: 0.02
    beams: 3
    starts: 2
    model:
      width: 8
      blocks: 1
      heads: 2
      context: 101
      dropout: 0.0
      layer_norm: true
      batch_norm: false
      induced_blocks: 1
      inducing_points: 8
      pooled: 4
  controls:
    skeletons: 3
    starts: 2
    true_starts: 2
  budgets:
    skeletons: 5
    points:
    - 6
    - 9
    noise:
    - 0
    - 0.01
    cases: 4
    focus_points: 9
    focus_noise: 0.01
  improved:
    hidden: 4
    exploration: 0.3
    validation: 4
    epochs: 1
    batch_size: 16
    optimizer: adam
    learning_rate: 0.001
    schedule: cosine
    betas:
    - 0.9
    - 0.999
    weight_decay: 0.0
    clip: 1.0
srne:
  seeds: 2
  trials: 1
  leaky_seeds: 1
  corpus:
    train: 64
    validation: 8
    shards: 1
    max_tokens: 30
    x_limit: 3.0
    points: 30
  model:
    width: 8
    blocks: 1
    heads: 2
    context: 32
    dropout: 0.1
    batch_norm: false
    layer_norm: true
  pretrain:
    epochs: 8
    batch_size: 16
    optimizer: adam
    learning_rate: 0.02
    schedule: constant
    betas:
    - 0.9
    - 0.999
    weight_decay: 0.0
    clip: null
  evolve:
    generations: 4
    control_generations: 2
    equations: 8
    parents: 3
    crossover_rate: 0.5
    mutation_rate: 0.5
    mutation_size: 0.01
  test:
    held_out: 8
    novel: 4
    benchmark: 1
  repaired:
    seeds: 1
    ablation_seeds: 1
    method:
      equations: 200
      longest: 5
      length_power: 0.25
      canonical: true
      encoder: curve
      grid: 32
      hidden: 8
      encoder_blocks: 1
      width: 8
      blocks: 1
      heads: 4
      numeric_weight: 0.03
      numeric_rows: 2
      numeric_samples: 4
      step_cost: 1.45
      epochs: 0.01
      batch_size: 64
      optimizer: adam
      learning_rate: 0.003
      schedule: cosine
      betas:
      - 0.9
      - 0.95
      weight_decay: 0.01
      clip: 1.0
    sampling:
      samples: 40
      temperature: 0.7
    ablations:
    - repaired_form_only
    variants:
      repaired_form_only:
        numeric_weight: 0
        step_cost: 1
      repaired_more_numeric:
        numeric_weight: 0.3
      repaired_pointnet:
        encoder: pointnet
        step_cost: 2
      repaired_short:
        length_power: 1
      repaired_any_spelling:
        canonical: false
      repaired_few:
        equations: 10000
baselines:
  pysr:
    enabled: true
    shards: 1
    iterations: 2
    populations: 4
    max_size: 30
  symformer:
    budget: 0.5
    learning_rate: 0.02
    samples: 4
    top_k: 20
    model:
      width: 8
      encoder_width: 4
      blocks: 1
      heads: 2
      context: 101
      dropout: 0.0
      layer_norm: true
      batch_norm: false
      induced_blocks: 1
      inducing_points: 8
      pooled: 4
engine:
  corpus:
    skeletons: 20
    textbook: 20
    rows_per_form: 4
  proposer:
    width: 8
    blocks: 1
    embedding: 4
    epochs: 1
    batch_size: 64
    optimizer: adam
    learning_rate: 0.002
    schedule: cosine
    betas:
    - 0.9
    - 0.98
    weight_decay: 0.05
    clip: 1.0
  policy:
    latent: 4
    hidden: 8
  test:
    weights: trained
    rows: null
    formulas: null
    nist: null
    measured: null
    cases: 4
    every: 2
    noise:
    - 0.01
    efforts:
    - 0.02
  discover:
    every: 2
    points: 5
    noise: 0.01
  pysr:
    iterations: 2
    populations: 4
    max_size: 20
  operon:
    enabled: true
    evaluations: 2000
    population: 50
    optimizer_iterations: 10
    max_length: 50
figures:
  dpi: 50
