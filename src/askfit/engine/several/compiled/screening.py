"""Choosing a move among many without fitting any: by how much of the residual each explains."""

import numpy as np

from askfit.compiling import entry
from askfit.solve.vectors import dot, dots, remove_component, scale

DEPENDENT = 1e-9  # a column with less of its square outside the basis adds nothing


@entry
def orthonormalise(columns: np.ndarray) -> int:
    """Turn (constants + 1, rows), a Jacobian and then the residual, into a basis, in place.

    Its first so many rows span the Jacobian. Next comes what they leave of the residual.
    """
    size = 0
    for i in range(len(columns)):
        column, before = columns[size], dot(columns[i], columns[i])
        for row in range(len(column)):
            column[row] = columns[i, row]
        for j in range(size):
            remove_component(column, columns[j])
        left = dot(column, column)
        if i < len(columns) - 1 and left > 1e-12 * before + 1e-200:
            scale(column, 1 / np.sqrt(left))
            size += 1
    return size


@entry
def best_column(
    candidates: np.ndarray, carrier: np.ndarray, basis: np.ndarray
) -> tuple[int, float, float]:
    """Of `candidates`: (candidates, rows), each times `carrier`, the one that explains the most.

    `basis` is from `orthonormalise`, so each is judged as if the other constants were refitted.
    Returns its index, the fall in the sum of squares, and its weight.
    """
    size = len(basis) - 1
    column, along, order = np.empty(len(carrier)), np.empty(size + 1), np.empty(size + 1, np.int64)
    for i in range(size + 1):
        order[i] = i
    best, most, weight = 0, 0.0, 0.0
    for index in range(len(candidates)):
        for row in range(len(column)):
            product = candidates[index, row] * carrier[row]
            column[row] = product if abs(product) < np.inf else 0.0
        dots(column, basis, order, along)
        square = dot(column, column)
        outside = square - dot(along[:size], along[:size])
        if outside > DEPENDENT * square + 1e-200 and along[size] ** 2 / outside > most:
            best, most, weight = index, along[size] ** 2 / outside, along[size] / outside
    return best, most, weight
