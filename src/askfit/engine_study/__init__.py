"""The engine measured against known formulas, PySR and Operon."""
