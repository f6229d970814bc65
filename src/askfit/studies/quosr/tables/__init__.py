"""The QUOSR study's summary, and the tables behind its figures."""
