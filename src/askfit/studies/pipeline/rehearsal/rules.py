"""The rules that ask for a GPU. Light enough to load at each start."""

FOR_THE_PAPERS = (
    "train_quosr",
    "pretrain_symbolicgpt",
    "finetune_symbolicgpt",
    "evaluate_symbolicgpt",
    "pretrain_nesymres",
    "finetune_nesymres",
    "evaluate_nesymres",
    "pretrain_symformer",
    "evaluate_rival",
    "pretrain_srne",
    "run_leaky",
    "evolve_srne",
    "evolve_ce_only",
    "train_more_sgd",
    "evolve_pareto",
    "evolve_pareto_control",
    "train_pareto_control",
)
FOR_THE_EXTRAS = (
    "train_feature_asker",
    "evolve_variant",
    "train_repaired",
    "train_proposer",
    "train_engine_policy",
)
GPU_RULES = FOR_THE_PAPERS + FOR_THE_EXTRAS
