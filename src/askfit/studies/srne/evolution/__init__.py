"""This package holds SRNE's evolutionary algorithm, which acts on the weights of networks.

Start with `trial`, which runs the loop over generations. `population` holds crossover, mutation and
Pareto selection. `fitness` computes the two objectives, with the help of `cpu_decoder` on a CPU.
"""
