"""Arrays to and from ONNX's TensorProto, in its wire format."""

from typing import Any, Literal

from stoker import _native
from stoker.dataset import Path
from stoker.errors import Error


def to_tensor_proto(array: Any, name: str = "", encoding: Literal["raw", "typed"] = "raw") -> bytes:
    """Serializes an array, into `raw_data` or into the list that ONNX gives its dtype."""
    return _native.to_tensor_proto(array, name, {"encoding": encoding})


def from_tensor_proto(wire: bytes | bytearray | memoryview, folder: Path | None = None) -> tuple[str, Any]:
    """The name and a private array, from any encoding. External data needs `folder`, and must lie inside it."""
    if not isinstance(wire, bytes | bytearray | memoryview):
        raise Error(f"a TensorProto's bytes are needed, as SerializeToString gives them, not a {type(wire).__name__}")
    return _native.from_tensor_proto(bytes(wire), folder)
