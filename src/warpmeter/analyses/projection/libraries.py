"""What a kernel's name says: whose it is, and whether the target would run the same code."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from warpmeter.support.columns import Flags, codes
from warpmeter.support.library_kernels import of_kind


@dataclass(frozen=True)
class Libraries:
    """One flag a launch in each array. support/library_kernels.toml says what each means."""

    library: Flags
    retuned: Flags
    maybe_retuned: Flags
    tensor: Flags


def read_libraries(launches: pa.Table) -> Libraries:
    if "kernel" in launches.column_names:
        rows, names = codes(launches, "kernel")
    else:
        rows, names = np.zeros(len(launches), dtype=np.int64), [None]
    retuned = of_kind(names, "retuned")
    tuned = retuned | of_kind(names, "maybe-retuned")
    return Libraries(
        library=(of_kind(names, "library") | tuned)[rows],
        retuned=retuned[rows],
        maybe_retuned=(tuned & ~retuned)[rows],
        tensor=(tuned & of_kind(names, "tensor"))[rows],
    )
