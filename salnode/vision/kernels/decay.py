"""Exponential decay by elapsed time, since frames get dropped."""


def decay(elapsed_s: float, half_life_s: float) -> float:
    """The share of something that is left after a time."""
    return float(0.5 ** (elapsed_s / half_life_s)) if half_life_s else 0.0
