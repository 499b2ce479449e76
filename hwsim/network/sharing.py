"""Let the blocks of one population hold their large arrays once.

Most of what an idle block keeps, such as the weights that it was asked for, is the same in all.
"""

import pickle
from hashlib import sha256

import cloudpickle

_LEAST_BYTES = 1 << 16


def shared[T](block: T, pool: dict[bytes, bytes]) -> T:
    """A copy of `block` whose large arrays are read-only views into `pool`, which gains any new."""
    buffers: list[bytes] = []

    def in_band(buffer: pickle.PickleBuffer) -> bool:
        if (content := buffer.raw()).nbytes < _LEAST_BYTES:
            return True
        if (digest := sha256(content).digest()) not in pool:
            pool[digest] = bytes(content)
        buffers.append(pool[digest])
        return False

    # Pickling is the one walk that reaches every array, whatever back end holds it.
    copy: T = pickle.loads(cloudpickle.dumps(block, 5, buffer_callback=in_band), buffers=buffers)
    return copy
