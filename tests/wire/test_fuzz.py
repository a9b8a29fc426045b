from tools.fuzz import decoders, fuzz


def test_damaged_messages_give_only_clean_rejections():
    refused, taken = fuzz(5000, seed=1)
    assert all(refused[name] > 100 and taken[name] for name in decoders())
