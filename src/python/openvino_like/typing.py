"""What the package's arguments accept, for annotations."""

from collections.abc import Sequence
from types import EllipsisType
from typing import Any, Protocol, SupportsFloat, SupportsIndex, TypeAlias

from openvino_like._native import Allocator, Device, ElementType, MemorySpace


class SupportsDLPack(Protocol):
    """A Tensor, a NumPy array, a PyTorch tensor, or any other DLPack producer."""

    def __dlpack__(self) -> Any: ...


class _NumPyType(Protocol):
    @property
    def itemsize(self) -> int: ...


Number: TypeAlias = SupportsFloat | complex
TensorLike: TypeAlias = SupportsDLPack | Number | Sequence["TensorLike"]
ElementTypeLike: TypeAlias = ElementType | _NumPyType | type
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
SpaceLike: TypeAlias = MemorySpace | Device | str
AllocatorLike: TypeAlias = Allocator | SpaceLike
_AxisIndex: TypeAlias = SupportsIndex | slice | EllipsisType | None
Index: TypeAlias = _AxisIndex | tuple[_AxisIndex, ...]
