"""Results as pictures: the `overlay`, and the `sheet` of a hierarchy."""
