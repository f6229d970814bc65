"""Networks that choose where to measure next."""
