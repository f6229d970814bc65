"""The tables of the README and the docs, written from results/published. Run by `make redraw`."""
