"""Weight averaging: the mean of a network and of a refit from it often beats both (Wortsman et al. 2022)."""

from pathlib import Path

from salnode.vision.nn.format import LayerWeights, load_network, save_network
from tools.fitting import context
from tools.fitting.bias_correction import corrected


def average(one: Path, other: Path, out: Path) -> None:
    firsts, seconds = load_network(one), load_network(other)
    plan = [first.layer for first in firsts]
    if plan != [second.layer for second in seconds]:
        raise ValueError(f"{one} and {other} are not weights of the same network")
    layers = [
        LayerWeights(first.layer, *((own + theirs) / 2 for own, theirs in zip(first[1:], second[1:], strict=True)))
        for first, second in zip(firsts, seconds, strict=True)
    ]
    is_context = plan[: len(context.PLAN)] == context.PLAN
    save_network(out, corrected(layers, context.COARSELY_ROUNDED) if is_context else layers)
