"""Training the networks that ask, and those that write skeletons."""
