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
)
FOR_THE_EXTRAS = (
    "train_more_sgd",
    "train_feature_asker",
    "train_repaired",
    "train_proposer",
    "train_engine_policy",
)
GPU_RULES = FOR_THE_PAPERS + FOR_THE_EXTRAS
