"""Arrays with a value for each node, as short texts for a JSON record."""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(bits: NDArray[np.bool_]) -> str:
    return _encode(np.packbits(bits).tobytes())


def unpack(packed: str, count: int) -> NDArray[np.bool_]:
    return np.unpackbits(np.frombuffer(_decode(packed), dtype=np.uint8), count=count).astype(bool)


def pack_integers(values: NDArray[Any]) -> str:
    """All first bytes come before all second bytes, and so on, which compresses better."""
    return _encode(values.astype("<i4").view(np.uint8).reshape(-1, 4).T.tobytes())


def unpack_integers(packed: str) -> NDArray[np.int64]:
    by_byte = np.frombuffer(_decode(packed), dtype=np.uint8).reshape(4, -1)
    return by_byte.T.copy().view("<i4").ravel().astype(np.int64)


def _encode(raw: bytes) -> str:
    return base64.b64encode(zlib.compress(raw)).decode()


def _decode(packed: str) -> bytes:
    try:
        return zlib.decompress(base64.b64decode(packed))
    except zlib.error as error:
        raise ValueError("a packed array is damaged") from error
