"""A dict for state that is kept by a name from outside, and so must not grow without limit."""

from collections import OrderedDict


class BoundedDict[K, V](OrderedDict[K, V]):
    """Evicts its oldest key beyond `limit` of them. Replacing a value keeps its key's age; `pop` first to renew it."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        if len(self) > self.limit:
            self.popitem(last=False)
