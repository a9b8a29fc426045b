"""What is remembered between frames: motion, the background, tracks and the gaze. All timing is from the stamps."""


def fade(elapsed_s: float, half_life_s: float) -> float:
    """The share of something that is left after a time."""
    return float(0.5 ** (elapsed_s / half_life_s)) if half_life_s else 0.0
