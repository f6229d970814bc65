"""What the workflow needs around the science: what to rerun, how jobs start, and how they stand."""
