"""What the workflow needs around the science: code digests, start-up checks, PySR set-up."""
