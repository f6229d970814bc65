"""Making the library of forms, and the network that ranks it."""
