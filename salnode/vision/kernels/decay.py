"""Exponential decay by elapsed time, since frames get dropped."""

from numba.extending import register_jitable


@register_jitable  # type: ignore[untyped-decorator]
def decay(elapsed_s: float, half_life_s: float) -> float:
    """The share of something that is left after a time. It serves in kernels too."""
    return float(0.5 ** (elapsed_s / half_life_s)) if half_life_s else 0.0
