"""The operator table. `kernel.py` holds each operator's value and derivative."""

from typing import NamedTuple

# Codes in compiled programs.
VAR, NUM, CONST, ADD, SUB, MUL, DIV, POW, NEG, SIN, COS, EXP, LOG, SOFTLOG = range(14)
ABS, SQRT, TAN, ASIN, ACOS, ATAN, SINH, COSH, TANH, ERF = range(14, 24)
ERFC, SIGN, STEP, MIN, MAX, ASINH = range(24, 30)
WITH_SIGN = 30  # gives its last argument the sign of an earlier instruction. No tree has it

# softlog(u) = ln(sqrt(u^2 + SOFTLOG_EPSILON)) is what SymbolicGPT's corpus means by "log".
SOFTLOG_EPSILON = 1e-5


class Operator(NamedTuple):
    """An operator's code in compiled programs, and its number of arguments."""

    code: int
    arity: int


OPERATORS = {
    "var": Operator(VAR, 0),
    "num": Operator(NUM, 0),
    "pi": Operator(NUM, 0),
    "const": Operator(CONST, 0),
    "shared": Operator(CONST, 0),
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
    "step": Operator(STEP, 1),  # 0 below zero, and 1 from there on
    "min": Operator(MIN, 2),
    "max": Operator(MAX, 2),
}

FUNCTIONS = tuple(name for name, operator in OPERATORS.items() if operator.code > NEG)
