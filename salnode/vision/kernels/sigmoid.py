"""The exponential and the logistic function, in a form that vectorises."""

from salnode.vision.kernels import f32, inlined


@inlined
def exponential(value: float) -> float:
    """A short series for a 64th of the value, squared six times. Values beyond ±30 count as that."""
    part, one = min(max(value, f32(-30)), f32(30)) * f32(1 / 64), f32(1)
    power = one + part * (one + part * (f32(1 / 2) + part * (f32(1 / 6) + part * f32(1 / 24))))
    for _ in range(6):
        power *= power
    return power


@inlined
def sigmoid(logit: float) -> float:
    """To within 0.00001."""
    return f32(1) / (f32(1) + exponential(-logit))
