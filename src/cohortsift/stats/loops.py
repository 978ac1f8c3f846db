"""Arithmetic for compiled losses, in forms that the compiler can do several numbers at a time."""

from math import factorial

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import inlined, part, summing_kernel

Floats = NDArray[np.float64]
_EXP_SERIES = tuple(1 / factorial(power) for power in range(13, -1, -1))
_LOG_SERIES = tuple(2 / power for power in range(21, 0, -2))
#: log 2 in two parts, of which the first times a small whole number is exact.
_LOG_2, _REST_OF_LOG_2 = 0.693145751953125, 1.4286068203094173e-06
_HALF_ROOT_2 = int(np.sqrt(0.5).view(np.int64))
#: So many rows of every column stay in the nearest cache.
_ROWS_AT_ONCE = 512


@inlined
def exp_of_negative(x: float) -> float:
    """exp(x) for x up to 0. The C library's takes one number at a time, and six times as long."""
    x = -700.0 if x < -700.0 else x
    twos = np.rint(x * 1.4426950408889634)
    rest, total = x - twos * _LOG_2 - twos * _REST_OF_LOG_2, 0.0
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    return total * np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)


@inlined
def log_of_positive(x: float) -> float:
    bits = np.float64(x).view(np.int64)
    twos = (bits - _HALF_ROOT_2) >> 52
    near_1 = np.int64(bits - (twos << 52)).view(np.float64)
    ratio, total = (near_1 - 1) / (near_1 + 1), 0.0
    for coefficient in _LOG_SERIES:
        total = total * (ratio * ratio) + coefficient
    return total * ratio + np.int32(twos) * (_LOG_2 + _REST_OF_LOG_2) + (x - x)


@part
def dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@part
def add(sums: Floats, factor: float, values: Floats) -> None:
    for at in range(len(sums)):
        sums[at] += factor * values[at]


@part
def fill(values: Floats, value: float) -> None:
    for at in range(len(values)):
        values[at] = value


@part
def copy(source: Floats, target: Floats) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@part
def combine(columns: Floats, coefficients: Floats, scores: Floats) -> None:
    fill(scores, 0.0)
    for at in range(len(columns)):
        add(scores, coefficients[at], columns[at])


@summing_kernel
def add_gram(gram: Floats, factor: float, columns: Floats, weights: Floats) -> None:
    """To the lower triangle: each two columns' weighted product."""
    for start in range(0, len(weights), _ROWS_AT_ONCE):
        stop = min(start + _ROWS_AT_ONCE, len(weights))
        own = weights[start:stop]
        for one in range(len(columns)):
            first = columns[one, start:stop]
            for other in range(one + 1):
                second, total = columns[other, start:stop], 0.0
                for row in range(len(own)):
                    total += own[row] * first[row] * second[row]
                gram[one, other] += factor * total


@part
def solve_positive(matrix: Floats, vector: Floats) -> None:
    """In place, from the lower triangle of a positive definite matrix, by factors L D Lᵀ."""
    size = len(vector)
    for row in range(size):
        for column in range(row + 1):
            for before in range(column):
                matrix[row, column] -= matrix[row, before] * matrix[before, column]
            if column < row:
                matrix[column, row] = matrix[row, column] / matrix[column, column]
                vector[row] -= matrix[column, row] * vector[column]
    for row in range(size - 1, -1, -1):
        vector[row] /= matrix[row, row]
        for later in range(row + 1, size):
            vector[row] -= matrix[row, later] * vector[later]
