"""Names for the array types that the native core takes and returns."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Ints = NDArray[np.int32]
type Indices = NDArray[np.int64]
type Flags = NDArray[np.bool_]
type Records = NDArray[np.void]
