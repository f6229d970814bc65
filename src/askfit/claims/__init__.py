"""The papers' quantitative claims, each beside what a run measured."""
