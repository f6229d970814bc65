# The settings of the two papers, at the papers' scale. Each value is marked with its source:
#   [paper]  The paper states it.
#   [code]   The paper does not. It is the published setting of SymbolicGPT, SRNE's code or the baseline.
#   [ours]   We chose it. The study pages list where this departs from a paper.
#
# workflow/config/ holds the defaults of all other keys: the device, named runs and the extras.
# You can set any of them here too. The preset overrides this file, and `--configfile` and
# `--config` override the preset.

preset: paper # [ours] paper (a cluster), laptop (hours) or demo (minutes)
seed: 0 # [ours] every random draw derives from it

quosr:
  seeds: 3 # [ours] repeats of the query network, the datasets and the fine-tuning
  # The main arms are fixed designs, `query`, or names from `variants`. Each gets both regressors.
  designs: [uniform, normal, query, query_as_printed] # [paper] with the query network in two versions
  # The ablations are names from `variants`. Each gets SymbolicGPT only.
  ablations: [query_mean, query_max, query_cosine, query_expr, query_expr_qbs, query_qbs, query_qbp] # [paper] Table 1
  ablation_seeds: 3 # [ours] repeats of each ablation
  ablate_on_file: true # [paper] false scores the ablations on the generated test set only
  corpus:
    skeletons: 10000 # [code] draws for training; common skeletons repeat
    constant_draws: 50 # [code] training rows for each skeleton, which makes the paper's 500,000
    validation: 1000 # [ours] rows on which checkpoints are chosen
    shards: 10 # [ours] jobs that generate the training rows
    max_depth: 3 # [code] levels of operators, at most 3
    max_characters: 100 # [ours] longer skeletons are drawn again
    constant_range: 2.1 # [code] constants are uniform within plus or minus this
    x_limit: 3.0 # [paper] measurements lie within plus or minus this
    score_limit: 5.0 # [paper] predictions are scored between x_limit and this, on both sides
    points: 30 # [paper] measurements of each function
  query: # The query network.
    latent: 256 # [paper] dimensions of the latent Gaussian
    hidden: 512 # [ours] width of the four MLPs
    points_per_step: 3 # [paper] the first step's points are uniform, and the network chooses the rest
    intersection: attention # [paper] how the points' Gaussians combine: attention, mean or max
    similarity: kl # [paper] between Gaussians: kl (minus the KL divergence) or cosine
    representation: data # [paper] match a second set of queries (data) or the formula (expr)
    strategy: distribution # [paper] query by distribution, by set or by point
    encoder_width: 512 # [paper] of the transformer that reads formulas, for expr
    encoder_blocks: 3 # [paper] of that transformer
    temperature: 1.0 # [ours] of the InfoNCE loss
    repulsion: 0.3 # [ours] weight of the penalty that keeps queries apart; the paper has 0
    repulsion_width: 0.25 # [ours] how far in x that penalty reaches
    slope_clip: 0.0 # [ours] above 0, gradients pass through dy/dx, clipped to this
    epochs: 10 # [ours] may be a fraction, here and below
    batch_size: 256 # [paper] functions, each queried twice
    optimizer: adam # [ours] adam or sgd; the paper has sgd
    learning_rate: 1.0e-3 # [paper]
    schedule: cosine # [ours] constant, or cosine: a 2% warm-up, and then decay to a tenth
    betas: [0.9, 0.999] # [ours] Adam's
    weight_decay: 0.0 # [ours] decoupled for Adam, and on the matrices of linear layers only
    clip: 1.0 # [ours] the largest gradient norm, or null
    warm_up_steps: 0 # [ours] the learning rate rises linearly for at least this many steps
  variants: # Each is a query network that differs from `query` in the keys given.
    query_as_printed: { repulsion: 0, optimizer: sgd, learning_rate: 1.0e-3, schedule: constant, clip: null } # [paper]
    query_mean: { intersection: mean } # [paper]
    query_max: { intersection: max } # [paper]
    query_cosine: { similarity: cosine, temperature: 0.1 } # [paper] but the temperature is ours
    query_expr: { representation: expr } # [paper]
    query_expr_qbs: { representation: expr, strategy: set } # [paper]
    query_qbs: { strategy: set } # [paper]
    query_qbp: { strategy: point } # [paper]
  model: # SymbolicGPT.
    width: 512 # [code] of the GPT; the PointNet's layers are 1, 2 and 4 times as wide
    blocks: 8 # [code] transformer layers
    heads: 8 # [code] of attention; they must divide the width
    context: 200 # [code] the most tokens written, including the end token
    dropout: 0.1 # [code] in training only
    batch_norm: true # [code] in the PointNet
    layer_norm: true # [code] in the GPT
    tokens: characters # [code] characters, or symbols: one token for each of `sin(`, `x1` and `**`
  pretrain: # On uniform points. The result is the arm `origin`. The keys are as in quosr.query.
    epochs: 20 # [code]
    batch_size: 128 # [code]
    optimizer: adam # [code]
    learning_rate: 6.0e-4 # [code]
    schedule: cosine # [code]
    betas: [0.9, 0.95] # [code]
    weight_decay: 0.1 # [code]
    clip: 1.0 # [code]
  finetune: # The paper gives no budget, so every design gets this one.
    epochs: 5 # [ours]
    batch_size: 128 # [ours]
    optimizer: adam # [ours]
    learning_rate: 3.0e-4 # [ours]
    schedule: cosine # [ours]
    betas: [0.9, 0.95] # [ours]
    weight_decay: 0.1 # [ours]
    clip: 1.0 # [ours]
  test:
    cases: 1000 # [ours] rows of the test set `generated`
    file: null # [paper] the test set `external`; with null, `paper` downloads the 966 public functions
    fewer_points: [3, 6, 9, 12, 15, 18, 21, 24, 27] # [ours] the smaller budgets of Figure 3
    nucleus: 0.7 # [code] protocol `paper`: the probability mass that is sampled from
    candidates: 32 # [ours] protocol `tuned`: distinct skeletons that are tried
    starts: 16 # [ours] protocol `tuned`: Levenberg-Marquardt runs for each skeleton
  nesymres: # The regressor of Table 2. It is trained as `pretrain` and `finetune` say.
    budget: 1.0 # [ours] the fraction of their epochs that it gets
    learning_rate: 1.0e-4 # [code] in place of theirs
    beams: 32 # [code] distinct skeletons that are tried
    starts: 10 # [code] BFGS runs for each skeleton
    model: # The first seven keys are the decoder's, as in quosr.model.
      width: 512 # [code]
      blocks: 5 # [code]
      heads: 8 # [code]
      context: 200 # [ours]
      dropout: 0.0 # [ours]
      layer_norm: true # [code]
      batch_norm: false # [ours] unused, since it has no PointNet
      induced_blocks: 6 # [code] of the Set Transformer
      inducing_points: 50 # [code] in each of those blocks
      pooled: 10 # [code] vectors that the decoder attends to

srne:
  seeds: 25 # [paper] pretrained networks, from which the trials start
  trials: 20 # [paper] independent runs of evolution
  leaky_seeds: 3 # [ours] repeats of the retracted set-up, which show what the label leak did
  corpus:
    train: 5000 # [paper] data-equation pairs for pretraining
    validation: 500 # [ours] pairs on which pretraining's checkpoint is chosen
    shards: 1 # [ours] jobs that generate the training pairs
    max_tokens: 30 # [paper] longer equations are drawn again
    x_limit: 3.0 # [code] measurements lie within plus or minus this
    points: 30 # [paper] measurements of each function
  model: # The keys are as in quosr.model.
    width: 512 # [code]
    blocks: 8 # [paper]
    heads: 8 # [code]
    context: 32 # [code]
    dropout: 0.1 # [code] in pretraining only, and never when scoring
    batch_norm: false # [paper] it must stay false
    layer_norm: true # [code] the paper's text removes it
  pretrain: # The keys are as in quosr.query.
    epochs: 50 # [code]
    batch_size: 64 # [code]
    optimizer: adam # [code]
    learning_rate: 1.0e-3 # [code]
    schedule: constant # [code]
    betas: [0.9, 0.999] # [code]
    weight_decay: 0.0 # [code]
    clip: null # [code]
    warm_up_steps: 100 # [ours] the authors have none, and the network then learns far more slowly
  evolve:
    generations: 10000 # [paper] raising it continues finished trials
    equations: 100 # [code] pairs that evolution selects on
    parents: 15 # [paper] each generation has as many children
    crossover_rate: 0.5 # [paper] the chance that a matrix takes its first half from another parent
    mutation_rate: 0.5 # [paper] the chance that a matrix is mutated
    mutation_size: 0.01 # [paper] each of its weights then moves by up to this
  test:
    held_out: 1000 # [ours] fresh draws, mostly of functions that training has too
    novel: 500 # [ours] fresh draws of functions that no network learned from
    benchmark: 25 # [code] samples of each of the paper's five equations

baselines: # Those of SRNE's Tables 1 and 2.
  pysr:
    enabled: true # [paper] false leaves PySR out, and needs no PySR environment
    shards: 5 # [ours] jobs, at most 5; each spends about two minutes compiling
    iterations: 40 # [code] the budget for each case; this and the next are PySR 0.16.8's defaults
    populations: 15 # [code]
    max_size: 30 # [ours] nodes, as for SRNE's equations
  symformer: # It is trained as quosr.pretrain says.
    budget: 1.0 # [ours] the fraction of those epochs that it gets
    learning_rate: 1.0e-4 # [ours] in place of that rate
    samples: 256 # [code] equations whose constants are refined, for each case
    top_k: 20 # [code] each token is drawn from this many of the likeliest
    model: # The keys are as in quosr.nesymres.model.
      width: 576 # [code]
      encoder_width: 384 # [code]
      blocks: 4 # [code]
      heads: 12 # [code]
      context: 200 # [ours]
      dropout: 0.0 # [ours]
      layer_norm: true # [code]
      batch_norm: false # [ours] unused
      induced_blocks: 4 # [code]
      inducing_points: 64 # [code]
      pooled: 32 # [ours]
