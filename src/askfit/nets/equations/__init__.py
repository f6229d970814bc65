"""Networks that read points and write an equation, and the tokens that they write."""
