"""XPolicyLab's messages: one msgpack map each, with arrays as msgpack-numpy writes them.

That library is not used, because it unpickles some arrays.
"""

from __future__ import annotations

import uuid
from typing import Any

import msgpack
import numpy as np


def request(kind: str, payload: dict[str, Any], **envelope: Any) -> dict[str, Any]:
    """Its id is new, since a server answers one that it has seen with the reply that it gave then."""
    names = {"message_type": kind, "message_id": str(uuid.uuid4()), "evaluation_id": "pace-bench"}
    return names | envelope | {"payload": payload}


def pack(message: dict[str, Any]) -> bytes:
    return msgpack.packb(message, default=_encode_array)


def unpack(frame: bytes | str) -> dict[str, Any]:
    """Decode one frame, or raise ValueError. Arrays come back read-only."""
    if isinstance(frame, str):
        raise ValueError("expected a binary msgpack frame, got text")
    try:
        message = msgpack.unpackb(frame, object_hook=_decode_array, strict_map_key=False)
    except (ValueError, TypeError, KeyError, OverflowError, SyntaxError) as error:
        raise ValueError(f"not XPolicyLab's msgpack ({error!r:.200})") from error
    if not isinstance(message, dict):
        raise ValueError(f"expected a map, got {type(message).__name__}")
    return message


def _encode_array(value: object) -> object:
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        raise TypeError(f"cannot send a {type(value).__name__}")
    return {b"nd": True, b"type": value.dtype.str, b"kind": b"", b"shape": value.shape, b"data": value.tobytes()}


def _decode_array(fields: dict[Any, Any]) -> object:
    if b"nd" not in fields:
        return fields
    dtype = np.dtype(fields[b"type"])
    if dtype.kind not in "biufSU":
        raise ValueError(f"arrays must hold numbers or text, not {dtype}")
    return np.frombuffer(fields[b"data"], dtype).reshape(fields[b"shape"] if fields[b"nd"] else ())
