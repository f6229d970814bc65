# Every scientific value, at the papers' scale. A preset in workflow/presets/ overrides some of
# them, and `--configfile` and `--config` override both. docs/running.md says what a change reruns.

preset: paper # paper (a cluster), laptop (hours) or demo (minutes); results go to results/<preset>/
run: null # a name keeps a variant in results/<preset>@<name>/, and reuses what is the same
seed: 0 # every random draw derives from it

compute: # changing these reruns nothing
  device: auto # auto (CUDA if present, and always in a job that holds a GPU), cpu or cuda
  threads: 1 # for each job that runs a network; the last digits of CPU results depend on it
  checkpoint_seconds: 300 # how often long jobs save their state; less often above 500 MB
  require_learning: true # a job fails if its network does not beat simple baselines

quosr:
  seeds: 3 # repeats of the query network, the datasets and the fine-tuning
  # The main arms: fixed designs, `query`, or names from `variants`. Each gets every regressor.
  designs: [uniform, normal, query, query_as_printed]
  extra_designs: [grid, chebyshev, query_unguarded] # the same, under the target `quosr_extras`
  ablation_seeds: 3 # repeats of each ablation
  # The rows of Table 1 besides `query`: names from `variants`. Each gets SymbolicGPT only.
  # The target `quosr_extras` runs each again without the guard.
  ablations: [query_mean, query_max, query_cosine, query_expr, query_expr_qbs, query_qbs, query_qbp]
  ablate_on_file: true # false scores ablations on the generated test set only
  corpus:
    skeletons: 10000 # draws for training; common skeletons repeat
    constant_draws: 50 # training rows for each of them
    validation: 1000 # rows that choose checkpoints
    shards: 10 # jobs that generate the training rows
    max_depth: 3 # levels of operators, at most 3
    max_characters: 100 # longer skeletons are drawn again
    constant_range: 2.1 # constants are uniform within plus or minus this
    x_limit: 3.0 # measurements lie within plus or minus this
    score_limit: 5.0 # predictions are scored between x_limit and this, on both sides
    points: 30 # measurements of each function
  query:
    latent: 256 # dimensions of the Gaussian belief
    hidden: 512 # width of the four MLPs
    points_per_step: 3 # the first step's points are uniform; the network asks the rest
    intersection: attention # how points' beliefs combine: attention, mean or max
    similarity: kl # between beliefs: kl (minus KL) or cosine
    representation: data # a belief should match a second inquiry (data) or the formula (expr)
    strategy: distribution # query by distribution, by set or by point
    encoder_width: 512 # of the transformer that reads formulas, for expr
    encoder_blocks: 3 # of that transformer
    temperature: 1.0 # of InfoNCE
    repulsion: 0.3 # weight of the guard that keeps a set's x apart; 0 turns it off
    repulsion_width: 0.25 # how far in x the guard reaches
    slope_clip: 0.0 # 0 treats y as given; above 0, gradients pass through dy/dx clipped to this
    epochs: 10 # may be a fraction, here and below
    batch_size: 256 # functions, each asked twice
    optimizer: adam # adam or sgd; the paper has sgd
    learning_rate: 1.0e-3
    schedule: cosine # constant, or cosine: a 2% warm-up, then decay to a tenth
    betas: [0.9, 0.999] # Adam's
    weight_decay: 0.0 # decoupled for Adam; on linear layers' matrices only
    clip: 1.0 # largest gradient norm, or null
    warm_up_steps: 0 # the learning rate rises linearly for at least this many steps
  variants: # query networks that differ from `query` in the keys given
    query_unguarded: { repulsion: 0 }
    query_as_printed: { repulsion: 0, optimizer: sgd, learning_rate: 1.0e-3, schedule: constant, clip: null }
    query_mean: { intersection: mean }
    query_max: { intersection: max }
    query_cosine: { similarity: cosine, temperature: 0.1 }
    query_expr: { representation: expr }
    query_expr_qbs: { representation: expr, strategy: set }
    query_qbs: { strategy: set }
    query_qbp: { strategy: point }
    query_slope: { slope_clip: 10 }
    query_slope_unguarded: { slope_clip: 10, repulsion: 0 }
    query_slope_qbp: { slope_clip: 10, strategy: point }
  model: # SymbolicGPT
    width: 512 # of the GPT; the PointNet's layers are 1, 2 and 4 times this
    blocks: 8 # transformer layers
    heads: 8 # of attention; they must divide the width
    context: 200 # most tokens written, the end token included
    dropout: 0.1 # in training only
    batch_norm: true # in the PointNet
    layer_norm: true # in the GPT
    tokens: characters # characters, or symbols: one token for each of `sin(`, `x1`, `**`
  pretrain: # on the corpus's own uniform points; the result is `origin`; keys as in quosr.query
    epochs: 20
    batch_size: 128
    optimizer: adam
    learning_rate: 6.0e-4
    schedule: cosine
    betas: [0.9, 0.95]
    weight_decay: 0.1
    clip: 1.0
  finetune: # one budget for every design; the paper gives none; keys as in quosr.query
    epochs: 5
    batch_size: 128
    optimizer: adam
    learning_rate: 3.0e-4
    schedule: cosine
    betas: [0.9, 0.95]
    weight_decay: 0.1
    clip: 1.0
  test:
    cases: 1000 # rows of the test set `generated`
    file: null # a JSON Lines file in SymbolicGPT's format, scored as the test set `external`
    download: null # with no file, `external` is the 966 public functions; null is true for `paper` only
    url: null # a mirror to download them from; null is GitHub
    sha256: null # of what is downloaded; null is that of the 966 functions
    fewer_points: [3, 6, 9, 12, 15, 18, 21, 24, 27] # the smaller budgets of Figure 3
    nucleus: 0.7 # protocol `paper`: the probability mass sampled from
    candidates: 32 # protocol `tuned`: distinct skeletons tried
    starts: 16 # protocol `tuned`: Levenberg-Marquardt starts for each
  nesymres: # the re-implementation in Table 2, trained with `pretrain` and `finetune`
    budget: 1.0 # its share of their epochs
    learning_rate: 1.0e-4 # in place of theirs
    beams: 32 # distinct skeletons tried
    starts: 10 # BFGS starts for each
    model: # the first six keys are the decoder's, as in quosr.model
      width: 512
      blocks: 5
      heads: 8
      context: 200
      dropout: 0.0
      layer_norm: true
      batch_norm: false # unused: it has no PointNet
      induced_blocks: 6 # of the Set Transformer
      inducing_points: 50 # in each of those blocks
      pooled: 10 # vectors that the decoder attends to
  controls: # regressors with no network, under the target `quosr_extras`
    skeletons: 32 # `commonest` fits this many of training's skeletons
    starts: 16 # Levenberg-Marquardt starts for each
    true_starts: 200 # the most that `true_skeleton` makes
  budgets: # few points and noise, under the target `quosr_extras`
    skeletons: 400 # in the library that every design's points are fitted with
    points: [6, 9, 12, 18, 30]
    noise: [0.0, 0.01, 0.05] # as shares of each function's standard deviation
    cases: 1000 # the sweep uses the first of the generated cases, and the first seed
    focus_points: 9 # one condition gets every case and seed, and `improved` trains on it
    focus_noise: 0.01
    room_points: [6, 9, 30] # at that noise, `bayes`, `best_fixed` and what asks get these too
    askers: [query_slope, query_slope_unguarded] # names from `variants`, scored beside them
    curves: 50000 # of training's functions: the prior of `bayes`
    validation: 1000 # rows on which `best_fixed` is chosen
  improved: # the policy of the arm `query_improved`; training keys as in quosr.query
    hidden: 32 # width of its network
    exploration: 0.3 # the jitter of x in training, in node spacings
    validation: 500 # rows that choose its checkpoint
    epochs: 0.2
    batch_size: 32 # functions, each measured twice
    optimizer: adam
    learning_rate: 1.0e-3
    schedule: cosine
    betas: [0.9, 0.999]
    weight_decay: 0.0
    clip: 1.0
  features: # curves with a sharp feature at an unknown place, under the target `quosr_extras`
    points: 12
    noise: 0.05
    train: 500000 # rows that the networks learn from
    validation: 500 # rows that choose checkpoints, and `best_fixed`
    cases: 1000
    curves: 20000 # further rows: the prior of the regressor, and of `bayes`
    askers: # each is trained afresh
      [query_as_printed, query_unguarded, query, query_slope, query_slope_unguarded, query_slope_qbp]
    adaptive: # the policy of `query_adaptive`, and of `--strategy quosr`; training keys as in quosr.query
      hidden: 64 # width of its network
      epochs: 0.1
      batch_size: 16
      optimizer: adam
      learning_rate: 3.0e-3
      schedule: cosine
      betas: [0.9, 0.99]
      weight_decay: 0.0
      clip: 1.0

srne:
  seeds: 25 # pretrained networks, the pool that every trial draws its parents from
  trials: 20 # independent runs of evolution, and under `srne_extras` of each control
  leaky_seeds: 3 # repeats of the retracted set-up, which is rebuilt to show what the leak did
  corpus:
    train: 5000 # pairs for pretraining
    validation: 500 # pairs that choose pretraining's checkpoint
    shards: 1 # jobs that generate the training pairs
    max_tokens: 30 # longer equations are drawn again
    x_limit: 3.0 # measurements lie within plus or minus this
    points: 30 # measurements of each function
  model: # keys as in quosr.model
    width: 512
    blocks: 8
    heads: 8
    context: 32
    dropout: 0.1 # in pretraining only, never when scoring
    batch_norm: false # must stay false
    layer_norm: true # the paper's text removes it, but the authors' code keeps it
  pretrain: # keys as in quosr.query
    epochs: 50
    batch_size: 64
    optimizer: adam
    learning_rate: 1.0e-3
    schedule: constant
    betas: [0.9, 0.999]
    weight_decay: 0.0
    clip: null
    warm_up_steps: 100 # the paper has none, and its network then learns far more slowly
  evolve:
    generations: 10000 # raising it continues finished trials
    control_generations: 10000 # the controls stop here, and the trials are scored here too
    equations: 100 # pairs that evolution selects on
    parents: 15 # and as many children each generation
    crossover_rate: 0.5 # chance that a matrix takes its first half from another parent
    mutation_rate: 0.5 # chance that a matrix is mutated
    mutation_size: 0.01 # each of its weights then moves by up to this
  pareto: # `srne_pareto`: one founder a trial, and Pareto selection in every generation
    trials: null # null is srne.trials; any beyond that many stop with the controls
    gradient_trials: null # of its gradient control, the slowest arm; at most `trials`, which null means
    variant_trials: 5 # of each variant, under the target `srne_extras`; they stop there too
    variants: # each may change the last four keys of `evolve`, or set those below
      srne_pareto_undertrained: { founder_epochs: 1 } # the positive control
      srne_pareto_fresh: { fresh_equations: true, bounded_error: false, mutation_size: 0.003 }
  test:
    held_out: 1000 # fresh draws, mostly of functions that training has too
    novel: 500 # fresh draws of functions that nothing learned from
    benchmark: 25 # samples of each of the paper's five equations
  repaired: # under the target `srne_extras`
    seeds: 3
    ablation_seeds: 3 # repeats of each ablation
    method:
      equations: 3000000 # draws for the stream; about half are defined and in range
      longest: 15 # tokens
      length_power: 0.25 # a length's share is the paper's to this power: 0 is even, 1 the paper's
      canonical: true # each function has one spelling, the shortest met
      encoder: curve # curve (an MLP on the interpolated points) or pointnet (the paper's)
      grid: 32 # nodes that the curve is resampled on
      hidden: 2048 # width of that MLP
      encoder_blocks: 2 # its residual blocks
      width: 384 # of the GPT
      blocks: 6
      heads: 6
      numeric_weight: 0.03 # of the expected numeric reward, beside CE; 0 trains on form alone
      numeric_rows: 16 # rows of each batch that equations are sampled for
      numeric_samples: 4 # for each of them
      step_cost: 1.45 # the time of a step over one of repaired_form_only; epochs is divided by it
      epochs: 500 # of 100,000 fresh pairs
      batch_size: 1024 # this and the rest as in quosr.query
      optimizer: adam
      learning_rate: 6.0e-4
      schedule: cosine
      betas: [0.9, 0.95]
      weight_decay: 0.01
      clip: 1.0
    sampling: # the protocol `sampled`
      samples: 1024 # for each case
      temperature: 0.7
    ablations: # names from `variants`
      - repaired_form_only
      - repaired_more_numeric
      - repaired_pointnet
      - repaired_short
      - repaired_any_spelling
      - repaired_few
    variants: # methods that differ in the keys given
      repaired_form_only: { numeric_weight: 0, step_cost: 1 }
      repaired_more_numeric: { numeric_weight: 0.3 }
      repaired_pointnet: { encoder: pointnet, step_cost: 2 }
      repaired_short: { length_power: 1 }
      repaired_any_spelling: { canonical: false }
      repaired_few: { equations: 10000 }

baselines:
  pysr:
    enabled: true # false leaves PySR out, and needs no PySR environment
    shards: 5 # jobs, at most 5; each spends about two minutes compiling
    iterations: 40 # the budget for each case; this and the next are PySR 0.16.8's defaults
    populations: 15
    max_size: 30 # nodes, as for SRNE's equations
  symformer: # the re-implementation in SRNE's Table 1, trained as `quosr.pretrain` says
    budget: 1.0 # its share of those epochs
    learning_rate: 1.0e-4 # in place of that one
    samples: 256 # equations whose constants are refined, for each case
    top_k: 20 # each token is drawn from this many of the likeliest
    model: # keys as in quosr.nesymres.model
      width: 576
      encoder_width: 384
      blocks: 4
      heads: 12
      context: 200
      dropout: 0.0
      layer_norm: true
      batch_norm: false # unused
      induced_blocks: 4
      inducing_points: 64
      pooled: 32

engine: # the search behind `askfit fit`
  corpus: # the library holds every form drawn
    skeletons: 60000 # draws from QUOSR's generator
    textbook: 80000 # draws of powers, ratios, decays, peaks, steps and waves
    rows_per_form: 96 # training functions for a form drawn once; commoner forms get more
  proposer: # the network that ranks the library; training keys as in quosr.query
    width: 512
    blocks: 3
    embedding: 64 # of a table and of a form
    epochs: 40
    batch_size: 2048
    optimizer: adam
    learning_rate: 2.0e-3
    schedule: cosine
    betas: [0.9, 0.98]
    weight_decay: 0.05
    clip: 1.0
  policy: { latent: 64, hidden: 128 } # the paper's query network, in the test of designs: what differs from quosr.query
  test:
    weights: trained # or shipped, which measures the package's own and trains nothing
    rows: null # a JSON Lines file in SymbolicGPT's format, with X; null generates the rows
    formulas: null # a CSV file of known formulas to recover
    nist: null # a folder of NIST's nonlinear regression files
    measured: null # a folder of measured tables
    several: null # a folder of CSV files of laws of several variables
    cases: 1000 # rows generated when `rows` is null
    real_noise: 300 # tables of each kind, with wild rows, other kinds of noise, or no law at all
    intervals: 2000 # tables under each kind of noise, for the constants' intervals
    defaults: 504 # tables under each kind of noise, fitted with no word on their errors
    bands: 280 # tables for the bands of a formula that was searched for
    every: 10 # the contest with PySR and Operon uses rows 0, 10, 20 and so on
    noise: [0.0, 0.01, 0.05] # in the contest, as shares of each function's standard deviation
    pysr_noise: null # those of the levels at which PySR runs, which is slow; null is all
    efforts: [0.0625, 0.25, 1.0] # of the engine in the contest; 1 is its default
  discover: # designs compared under one engine
    every: 2 # uses rows 0, 2, 4 and so on
    points: 9
    noise: 0.01
  pysr: # for each case, at PySR 0.16.8's defaults; baselines.pysr.enabled turns it off
    iterations: 40
    populations: 15
    max_size: 20 # nodes
  operon:
    enabled: true # false leaves Operon out, and needs no pyoperon
    evaluations: 300000 # the budget for each case
    population: 1000 # formulas in each generation
    optimizer_iterations: 10 # Levenberg-Marquardt steps on each child
    max_length: 50 # nodes; its default
  several: # laws of several variables: those of `test.several`, and generated ones
    generated: 30
    rows: 256
    noise: 0.01 # as a share of each y
    few_rows: 40
    spare_columns: 3 # that y does not depend on
    boxes: 100 # generated laws on which `discover` is set beside a Latin hypercube
    box_points: 20
    box_noise: 0.03 # as a share of y's standard deviation
    # The peers get the laws clean and noisy, and `test.formulas` and `test.nist`. Keys as above.
    pysr: { iterations: 15, populations: 15, max_size: 30 }
    pysr_every: 3 # it gets one law in so many
    operon: { evaluations: 250000, population: 1000, optimizer_iterations: 10, max_length: 40 }

# Your own method's formulas, scored as an arm: `my_method: { generated: formulas.csv }`.
predictions: {}

figures:
  dpi: 200 # of the PNG files
