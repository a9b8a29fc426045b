"""Names for the kinds of array that stages hand to each other, and the limit on a picture's size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Ints = NDArray[np.int32]

MAX_PIXELS = 40_000_000
"""The largest picture that the pipeline, the wire and the sources take."""
