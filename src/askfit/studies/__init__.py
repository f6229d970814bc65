"""What the pipeline runs: the two papers, and the tests of askfit's own engine."""
