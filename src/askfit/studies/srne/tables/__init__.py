"""The SRNE study's summary, and the tables behind its figures."""
