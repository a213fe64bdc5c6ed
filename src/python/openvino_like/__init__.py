"""The memory layer that inference engines embed: tensors, allocators and data movement."""

from openvino_like._native import *  # noqa: F403
from openvino_like._native import version
from openvino_like.errors import *  # noqa: F403

__version__ = version
