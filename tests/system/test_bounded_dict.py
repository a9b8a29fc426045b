from salnode.system.bounded_dict import BoundedDict


def test_the_oldest_key_goes_first_even_if_its_value_was_replaced():
    kept = BoundedDict(2)
    kept["a"], kept["b"], kept["a"] = 1, 2, 3
    assert list(kept.items()) == [("a", 3), ("b", 2)]
    kept["c"] = 4
    assert list(kept) == ["b", "c"]


def test_setdefault_and_update_keep_the_limit():
    kept = BoundedDict(2)
    kept.update(a=1, b=2, c=3)
    assert kept.setdefault("d", 4) == 4
    assert list(kept) == ["c", "d"]
