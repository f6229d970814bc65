"""What one move of the search does, from screening its candidates to pricing the result."""
