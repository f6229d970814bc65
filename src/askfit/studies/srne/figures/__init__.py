"""SRNE's figures and tables, drawn."""
