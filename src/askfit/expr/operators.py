"""The node types that an expression tree may contain, with their opcodes and arities.

A tree refers to an operator by name, and a compiled program by opcode. `kernel.py` implements the
value and the derivative of each opcode.
"""

from typing import NamedTuple

# These are the opcodes. Their order matters: leaves come first, up to CONST, then the arithmetic
# operators, up to NEG, and then the functions.
VAR, NUM, CONST, ADD, SUB, MUL, DIV, POW, NEG, SIN, COS, EXP, LOG, SOFTLOG = range(14)
ABS, SQRT, TAN, ASIN, ACOS, ATAN, SINH, COSH, TANH, ERF = range(14, 24)
ERFC, SIGN, STEP, MIN, MAX, ASINH = range(24, 30)
# These two never occur in a tree, only in the programs that the multivariate search writes.
# WITH_SIGN multiplies its last argument by the sign of an earlier instruction. PLUS_SLOPE adds a
# constant times a variable to it, and its operand is constant * SLOPE_VARIABLES + variable.
WITH_SIGN, PLUS_SLOPE = 30, 31
SLOPE_VARIABLES = 16

# softlog(u) = ln(sqrt(u^2 + SOFTLOG_EPSILON)) is what SymbolicGPT's corpus means by "log".
SOFTLOG_EPSILON = 1e-5


class Operator(NamedTuple):
    """An operator has an opcode in compiled programs, and takes `arity` arguments."""

    code: int
    arity: int


OPERATORS = {
    "var": Operator(VAR, 0),  # an input variable
    "num": Operator(NUM, 0),  # a fixed number
    "pi": Operator(NUM, 0),
    "const": Operator(CONST, 0),  # a constant to fit, which occurs only here
    "shared": Operator(CONST, 0),  # a constant to fit, which may occur several times
    "add": Operator(ADD, 2),
    "sub": Operator(SUB, 2),
    "mul": Operator(MUL, 2),
    "div": Operator(DIV, 2),
    "pow": Operator(POW, 2),
    "neg": Operator(NEG, 1),
    "sin": Operator(SIN, 1),
    "cos": Operator(COS, 1),
    "exp": Operator(EXP, 1),
    "log": Operator(LOG, 1),
    "softlog": Operator(SOFTLOG, 1),
    "abs": Operator(ABS, 1),
    "sqrt": Operator(SQRT, 1),
    "tan": Operator(TAN, 1),
    "asin": Operator(ASIN, 1),
    "acos": Operator(ACOS, 1),
    "atan": Operator(ATAN, 1),
    "sinh": Operator(SINH, 1),
    "cosh": Operator(COSH, 1),
    "tanh": Operator(TANH, 1),
    "asinh": Operator(ASINH, 1),
    "erf": Operator(ERF, 1),
    "erfc": Operator(ERFC, 1),
    "sign": Operator(SIGN, 1),
    "step": Operator(STEP, 1),  # the Heaviside step function, with step(0) = 1
    "min": Operator(MIN, 2),
    "max": Operator(MAX, 2),
}

# These operators are written as function calls, such as sin(x).
FUNCTIONS = tuple(name for name, operator in OPERATORS.items() if operator.code > NEG)
