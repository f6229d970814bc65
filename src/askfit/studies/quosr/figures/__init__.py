"""QUOSR's figures and tables, drawn."""
