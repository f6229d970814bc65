"""How sure a fit is: of its constants, of its curve, and of an x that is read off it."""
