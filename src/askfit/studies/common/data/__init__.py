"""This package holds the studies' datasets and the files in which they are stored.

Start with `corpus`, which defines a dataset of functions and its Parquet format. `designs` chooses
where the functions are measured. `test_files` reads SymbolicGPT's test files, and `exchange`
converts between a corpus and the formats of other programs.
"""
