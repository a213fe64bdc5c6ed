"""The errors that the package raises. Each is also the built-in error that NumPy users expect."""


class Error(Exception):
    """The base of every error that the package raises."""


class InvalidArgumentError(Error, ValueError):
    """A shape, stride, axis or buffer that the call cannot accept."""


class OutOfRangeError(Error, IndexError):
    """An index, region or layout that leaves its tensor or buffer."""


class TooLargeError(Error, OverflowError):
    """A size, rank or number too large to represent."""


class TypeMismatchError(Error, TypeError):
    """An argument or element type that the call cannot read, write or convert."""


class ReadOnlyError(Error, ValueError):
    """A write to a read-only tensor."""


class NotOnHostError(Error, ValueError):
    """Device memory asked for as host memory."""


class OutOfMemoryError(Error, MemoryError):
    """An allocator refused."""


class UnsupportedError(Error, ValueError):
    """A valid request that the device or file format cannot serve."""


class ExchangeError(Error, BufferError):
    """Memory that cannot be shared through DLPack."""


class PluginError(Error, RuntimeError):
    """A plugin or device that is missing, damaged or failing."""


class FileError(Error, OSError):
    """The operating system refused a file operation."""


class MissingFileError(FileError, FileNotFoundError):
    """There is no file to read."""


class BadFileError(Error, ValueError):
    """A file whose content is damaged or of another format."""


class MissingTensorError(Error, KeyError):
    """An archive has no tensor of that name."""
