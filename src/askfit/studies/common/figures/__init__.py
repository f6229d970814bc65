"""The look of the studies' figures. Each is drawn from tables, never from a model."""
