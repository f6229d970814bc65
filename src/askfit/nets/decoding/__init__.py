"""Ways to get equations out of a network: token by token, by beams, or by sampling."""
