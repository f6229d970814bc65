"""SRNE: evolve data-to-equation networks for form and function. The paper is retracted."""
