"""The rule that judges a paper's claim by what a run measured."""
