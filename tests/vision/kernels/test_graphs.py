import numpy as np
import pytest

from salnode.vision.kernels.graphs import add_rows, distinct_pairs, number_sets, renumbered


@pytest.mark.parametrize("seed", range(5))
def test_sets_are_numbered_in_order_of_first_member(seed):
    rng = np.random.default_rng(seed)
    parent = np.array([rng.choice([node, rng.integers(node, 60)]) for node in range(60)], np.int32)
    tops = np.arange(60)
    for _ in range(60):
        tops = parent[tops]
    order = list(dict.fromkeys(tops.tolist()))
    number, count = number_sets(parent.copy())
    assert (number.tolist(), count) == ([order.index(top) for top in tops], len(order))


@pytest.mark.parametrize("seed", range(5))
def test_distinct_pairs_and_their_sums(seed):
    rng = np.random.default_rng(seed)
    ends, rename = rng.integers(30, size=(400, 2), dtype=np.int32), rng.integers(12, size=30, dtype=np.int32)
    values = rng.random((400, 2), np.float32)
    expected = {}
    for pair, value in zip(np.sort(rename[ends]).tolist(), values, strict=True):
        if pair[0] != pair[1]:
            expected[tuple(pair)] = expected.get(tuple(pair), 0) + value
    pairs, index = distinct_pairs(ends, rename)
    assert list(map(tuple, pairs.tolist())) == list(expected)
    np.testing.assert_allclose(add_rows(values, index, len(pairs)), list(expected.values()), rtol=1e-5)


def test_renumbering():
    rng = np.random.default_rng(0)
    labels, number = rng.integers(9, size=(7, 33), dtype=np.int32), rng.integers(99, size=9, dtype=np.int32)
    np.testing.assert_array_equal(renumbered(labels, number), number[labels])
