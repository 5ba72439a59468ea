"""Whether a tensor is learned, for files that do not say."""

from __future__ import annotations

import re

from simulator.parsing.dtypes import is_float
from simulator.readers.inventory import Tensor

_NOT_LEARNED = re.compile(
    r"(?:^|[./])(?:moving_(?:mean|variance|stddev)|running_(?:mean|var)|inv_freq|masked_bias"
    r"|num_batches_tracked|global_step)(?:_\d+)?(?::0)?$"
)
_ATTENTION_MASK = re.compile(r"(?:attn|attention)\.bias$")


def is_trainable(tensor: Tensor) -> bool:
    """What the file says; or else true of floats, but for running statistics and masks."""
    if tensor.trainable is not None:
        return tensor.trainable
    is_mask = len(tensor.shape) == 4 and _ATTENTION_MASK.search(tensor.name)
    return is_float(tensor.dtype) and not is_mask and not _NOT_LEARNED.search(tensor.name)
