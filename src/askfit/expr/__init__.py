"""Mathematical expressions: how they are represented, parsed, printed and evaluated.

Start with `tree`, which defines the expression tree, and `operators`, which lists its node types.

- `parser` turns text into a tree, and `text` turns a tree back into text.
- `conditions` evaluates a condition on a table's rows, such as `x > 0`.
- `readable` prepares a tree for display and writes LaTeX. `symbolic` converts a tree to SymPy.
- `program` compiles trees to postfix programs and evaluates them, with their derivatives. It calls
  the Numba interpreter in `kernel`, which takes its exp, log and sin from `elementary`.
"""
