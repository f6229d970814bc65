preset: published
run: null
seed: 0
compute: {device: auto, threads: 1, checkpoint_seconds: 300.0, require_learning: true}
quosr:
  seeds: 3
  designs: [normal, query, query_as_printed, uniform]
  extra_designs: [chebyshev, grid, query_unguarded]
  ablation_seeds: 3
  ablations: [query_cosine, query_expr, query_expr_qbs, query_max, query_mean, query_qbp, query_qbs]
  ablate_on_file: true
  corpus: {skeletons: 10000, constant_draws: 20, validation: 1000, shards: 2, max_depth: 3, max_characters: 100,
    constant_range: 2.1, x_limit: 3.0, score_limit: 5.0, points: 30}
  query:
    epochs: 0.7
    batch_size: 128
    optimizer: adam
    learning_rate: 0.001
    schedule: cosine
    betas: [0.9, 0.999]
    weight_decay: 0.0
    clip: 1.0
    warm_up_steps: 0
    latent: 64
    hidden: 128
    points_per_step: 3
    temperature: 1.0
    repulsion: 0.3
    repulsion_width: 0.25
    slope_clip: 0.0
    intersection: attention
    similarity: kl
    representation: data
    strategy: distribution
    encoder_width: 64
    encoder_blocks: 2
  variants:
    query_as_printed: {clip: null, learning_rate: 0.001, optimizer: sgd, repulsion: 0, schedule: constant}
    query_cosine: {similarity: cosine, temperature: 0.1}
    query_expr: {representation: expr}
    query_expr_qbs: {representation: expr, strategy: set}
    query_max: {intersection: max}
    query_mean: {intersection: mean}
    query_qbp: {strategy: point}
    query_qbs: {strategy: set}
    query_slope: {slope_clip: 10}
    query_slope_qbp: {slope_clip: 10, strategy: point}
    query_slope_unguarded: {repulsion: 0, slope_clip: 10}
    query_unguarded: {repulsion: 0}
  model: {width: 96, blocks: 3, heads: 4, context: 101, dropout: 0.0, batch_norm: true, layer_norm: true,
    tokens: symbols}
  pretrain:
    epochs: 6.0
    batch_size: 128
    optimizer: adam
    learning_rate: 0.002
    schedule: cosine
    betas: [0.9, 0.95]
    weight_decay: 0.1
    clip: 1.0
    warm_up_steps: 0
  finetune:
    epochs: 0.2
    batch_size: 128
    optimizer: adam
    learning_rate: 0.001
    schedule: cosine
    betas: [0.9, 0.95]
    weight_decay: 0.1
    clip: 1.0
    warm_up_steps: 0
  test:
    nucleus: 0.7
    candidates: 8
    starts: 16
    cases: 500
    fewer_points: [3, 6, 9, 12, 15, 21]
    file: null
    download: true
    url: null
    sha256: null
  nesymres:
    budget: 0.5
    learning_rate: 0.002
    model: {width: 64, blocks: 2, heads: 4, context: 101, dropout: 0.0, batch_norm: false, layer_norm: true,
      induced_blocks: 2, inducing_points: 8, pooled: 4}
    beams: 8
    starts: 10
  controls: {skeletons: 8, starts: 16, true_starts: 200}
  budgets:
    skeletons: 400
    points: [6, 9, 12, 18, 30]
    noise: [0.0, 0.01, 0.05]
    cases: 200
    focus_points: 9
    focus_noise: 0.01
    room_points: [6, 9, 30]
    askers: []
    curves: 50000
    validation: 500
  improved:
    epochs: 0.03
    batch_size: 32
    optimizer: adam
    learning_rate: 0.001
    schedule: cosine
    betas: [0.9, 0.999]
    weight_decay: 0.0
    clip: 1.0
    warm_up_steps: 0
    hidden: 32
    exploration: 0.3
    validation: 500
  features:
    points: 12
    noise: 0.05
    train: 200000
    cases: 1000
    validation: 500
    curves: 20000
    askers: [query, query_slope]
    adaptive:
      epochs: 0.1
      batch_size: 16
      optimizer: adam
      learning_rate: 0.003
      schedule: cosine
      betas: [0.9, 0.99]
      weight_decay: 0.0
      clip: 1.0
      warm_up_steps: 0
      hidden: 64
srne:
  seeds: 25
  trials: 2
  leaky_seeds: 3
  corpus: {train: 5000, validation: 500, shards: 1, max_tokens: 30, x_limit: 3.0, points: 30}
  model: {width: 64, blocks: 2, heads: 4, context: 32, dropout: 0.0, batch_norm: false, layer_norm: true}
  pretrain:
    epochs: 50.0
    batch_size: 64
    optimizer: adam
    learning_rate: 0.001
    schedule: constant
    betas: [0.9, 0.999]
    weight_decay: 0.0
    clip: null
    warm_up_steps: 0
  evolve: {parents: 15, crossover_rate: 0.5, mutation_rate: 0.5, mutation_size: 0.01, generations: 10000,
    control_generations: 500, equations: 100}
  test: {held_out: 1000, novel: 500, benchmark: 10, file: null}
  repaired:
    seeds: 1
    ablation_seeds: 1
    method:
      epochs: 32.0
      batch_size: 256
      optimizer: adam
      learning_rate: 0.003
      schedule: cosine
      betas: [0.9, 0.95]
      weight_decay: 0.01
      clip: 1.0
      warm_up_steps: 0
      equations: 800000
      longest: 15
      length_power: 0.25
      canonical: true
      encoder: curve
      grid: 32
      hidden: 384
      encoder_blocks: 2
      width: 64
      blocks: 2
      heads: 4
      numeric_weight: 0.03
      numeric_rows: 4
      numeric_samples: 4
      step_cost: 1.45
    sampling: {samples: 1024, temperature: 0.7}
    ablations: [repaired_form_only]
    variants:
      repaired_any_spelling: {canonical: false}
      repaired_few: {equations: 10000}
      repaired_form_only: {numeric_weight: 0, step_cost: 1}
      repaired_more_numeric: {numeric_weight: 0.3}
      repaired_pointnet: {encoder: pointnet, step_cost: 2}
      repaired_short: {length_power: 1}
  pareto:
    trials: 20
    gradient_trials: 5
    variant_trials: 3
    variants:
      srne_pareto_fresh: {bounded_error: false, fresh_equations: true, mutation_size: 0.003}
      srne_pareto_undertrained: {founder_epochs: 1}
  literal: {trials: 20, generations: 100, controls: false}
  full_size:
    model: {blocks: 8, dropout: 0.1, heads: 8, width: 512}
    pretrain: {epochs: 50, warm_up_steps: 100}
    generations: 300
baselines:
  pysr: {iterations: 40, populations: 15, max_size: 30, enabled: true, shards: 1}
  symformer:
    budget: 0.5
    learning_rate: 0.002
    samples: 256
    top_k: 20
    model: {width: 64, blocks: 2, heads: 4, context: 101, dropout: 0.0, batch_norm: false, layer_norm: true,
      induced_blocks: 2, inducing_points: 8, pooled: 4, encoder_width: 48}
engine:
  corpus: {skeletons: 24000, textbook: 32000, rows_per_form: 36}
  proposer:
    epochs: 9.0
    batch_size: 512
    optimizer: adam
    learning_rate: 0.002
    schedule: cosine
    betas: [0.9, 0.98]
    weight_decay: 0.05
    clip: 1.0
    warm_up_steps: 0
    width: 384
    blocks: 2
    embedding: 64
  policy: {hidden: 128, latent: 64}
  test:
    weights: shipped
    rows: test_1var_966.jsonl
    formulas: one_variable.csv
    nist: nist
    measured: measured
    cases: 1000
    several: several
    real_noise: 150
    intervals: 2000
    defaults: 504
    bands: 280
    pysr_noise: [0.01]
    every: 10
    noise: [0.0, 0.01, 0.05]
    efforts: [0.0625, 1.0]
  discover: {every: 6, points: 9, noise: 0.01}
  pysr: {iterations: 40, populations: 15, max_size: 20}
  operon: {evaluations: 300000, population: 1000, optimizer_iterations: 10, max_length: 50, enabled: true}
  several:
    generated: 30
    rows: 256
    noise: 0.01
    few_rows: 40
    spare_columns: 3
    boxes: 80
    box_points: 20
    box_noise: 0.03
    pysr: {iterations: 10, populations: 15, max_size: 30}
    pysr_every: 3
    operon: {evaluations: 250000, population: 1000, optimizer_iterations: 10, max_length: 40}
srbench:
  rows: 1000
  noise: [0.0, 0.01, 0.1]
  suites: [feynman]
  composite: 80
  effort: 1.0
  test: {tabular: tabular}
  splits: 5
  pysr: {iterations: 5, populations: 15, max_size: 30}
  pysr_every: 3
  operon: {evaluations: 200000, population: 1000, optimizer_iterations: 1, max_length: 30}
online:
  laws: {train: 30000, validation: 120, test: 201}
  noise: 0.02
  tolerance: 0.05
  points: [8, 12, 16, 24, 48]
  focus_points: 16
  uniform_points: [96]
  effort: 0.4
  shards: 2
  seeds: 3
  networks: [query, query_as_printed]
  query: {batch_size: 128, epochs: 6, hidden: 128, latent: 64}
  policy:
    epochs: 0.25
    batch_size: 48
    optimizer: adam
    learning_rate: 0.005
    schedule: cosine
    betas: [0.9, 0.98]
    weight_decay: 0.0
    clip: 1.0
    warm_up_steps: 0
    hidden: 32
  training_points: 24
  own_designs: []
figures: {dpi: 200}
predictions: {}
