"""Which worker each camera should have."""

BUSY = 0.7
"""The share of a core beyond which a worker hands cameras on."""
SLACK = 0.1
"""Cores by which the worker that takes a camera must still have less to do than the other had."""


def rebalanced(demands: list[dict[str, float]]) -> dict[str, int]:
    """New workers for some cameras, given the share of a core that each camera of each worker asks for.

    A camera goes to the first worker that has room for it, so that no more are used than must be.
    """
    totals = [sum(cameras.values()) for cameras in demands]
    moves: dict[str, int] = {}
    for source, cameras in enumerate(demands):
        for camera in sorted(cameras, key=cameras.__getitem__):
            demand = cameras[camera]
            roomy = (worker for worker, total in enumerate(totals) if total + demand < BUSY - SLACK)
            to = next(roomy, totals.index(min(totals)))
            if totals[source] > (BUSY - SLACK if moves else BUSY) and totals[to] + demand < totals[source] - SLACK:
                totals[source], totals[to], moves[camera] = totals[source] - demand, totals[to] + demand, to
    return moves
