"""Round numbers, which are easy to read and are no one's own value."""

import numpy as np


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is no less.

    >>> round_step(0.03), round_step(120)
    (0.05, 200.0)
    """
    power = 10.0 ** np.floor(np.log10(least))
    return float(next(f"{each * power:.1g}" for each in (1, 2, 5, 10) if each * power >= least))


def widened(low: float, high: float) -> tuple[float, float]:
    """Out to round ends that lie beyond both, but not from a positive number to below zero.

    >>> widened(2.13, 7.9), widened(0, 34)
    ((2.0, 8.0), (0.0, 35.0))
    """
    step = round_step((high - low or abs(high) or 1) / 10)
    start, end = step * (np.ceil(low / step - 1e-9) - 1), step * (np.floor(high / step + 1e-9) + 1)
    return float(f"{max(start, 0) if low >= 0 else start:.12g}"), float(f"{end:.12g}")


def round_below(value: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is less than a positive number.

    >>> round_below(333), round_below(0.5)
    (200.0, 0.2)
    """
    power = 10.0 ** np.floor(np.log10(value))
    rounds = (float(f"{each * power:.1g}") for each in (5, 2, 1, 0.5, 0.2))
    return next(each for each in rounds if each < value * (1 - 1e-6))


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits above ``low`` and up to ``high``; a last 5 counts as half.

    >>> roundest(61, 68), roundest(0.72, 1.4), roundest(136, 138.2), roundest(-3, 2)
    (65.0, 1.0, 137.0, 0.0)
    """
    power = 10.0 ** np.ceil(np.log10(max(abs(low), abs(high))) + 1e-9)
    for step in (power / 10**digits / half for digits in range(15) for half in (1, 2)):
        first, last = np.floor(np.array([low, high]) / step + 1e-9) + np.array([1, 0])
        if first <= last:
            return float(f"{step * np.clip(np.rint((low + high) / 2 / step), first, last):z.12g}")
    return high
