"""The engine behind `askfit fit`: training its weights, and measuring it beside PySR and Operon."""
