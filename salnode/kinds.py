"""The kinds of object. They stand apart from the results, so that settings can name them without loading numpy."""

from typing import Literal, get_args

Kind = Literal["person", "vehicle", "animal", "thing"]
KINDS: tuple[Kind, ...] = get_args(Kind)
