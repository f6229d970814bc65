"""What users call from Python, and the plots that the command line draws."""
