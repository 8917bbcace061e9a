"""A torch-geometric `Data` from a `.pt` file, read without running code from the file."""

import warnings
import zipfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.table_files import open_input

if TYPE_CHECKING:
    from torch_geometric.data import Data

_NUMPY = ["numpy.dtype", "numpy.ndarray"] + [
    f"numpy.{core}.multiarray.{name}"
    for core in ("core", "_core")
    for name in ("_reconstruct", "scalar")
]


class _NumpyObject:
    """A stand-in for a pickled array, scalar or dtype: NumPy is not safe on a stranger's bytes."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def read_pyg(path: str | Path) -> "Data":
    """Read a `.pt` file without running code from it. Raises `UsageError` if that cannot be done.

    Args:
        path: Holds one graph, as a `Data`, a dict of its attributes, or a collated dataset.

    Returns:
        The graph's attributes as a torch-geometric `Data`, with its tensors on the CPU.
    """
    import torch
    from torch.serialization import get_safe_globals, safe_globals
    from torch_geometric.data import Data
    from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
    from torch_geometric.data.storage import GlobalStorage

    allowed: list[Any] = [Data, DataEdgeAttr, DataTensorAttr, GlobalStorage]
    allowed += [(_NumpyObject, name) for name in _NUMPY]
    # On leaving, safe_globals removes what it was given, even if others had allowed it before.
    with safe_globals([one for one in allowed if one not in get_safe_globals()]):
        content = _content(Path(path))
        try:
            with warnings.catch_warnings(action="ignore"):
                loaded = torch.load(BytesIO(content), map_location="cpu", weights_only=True)
        except Exception as error:  # A damaged pickle may raise anything.
            # On a CPU, PyTorch has no error class for a lack of memory.
            if isinstance(error, MemoryError) or "allocate memory" in str(error):
                raise MemoryError from None
            raise UsageError(f"{path} {_why_unreadable(content)}.") from error
    # A collated dataset is followed by the slices that part its graphs, unless it has only one.
    match loaded:
        case [one] | [one, None] | [one, None, _]:
            loaded = one
    if isinstance(loaded, Data):  # Before version 2, its attributes were the object's own.
        loaded = loaded.to_dict() if "_store" in vars(loaded) else vars(loaded)
    if not (isinstance(loaded, dict) and loaded):
        raise UsageError(f"{path} does not hold one graph, as a Data object or a dict.")
    data = Data()
    for key, value in loaded.items():
        data[str(key)] = _plain(value)
    return data


def _content(path: Path) -> bytes:
    """All of the file, if it is within the limit. It may be a zip file of compressed parts."""
    with open_input(path) as stream:
        content = limits.in_memory(stream, str(path), limits.FILE_BYTES)
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(content) as archive:
        limits.FILE_BYTES.check(sum(part.file_size for part in archive.infolist()), str(path))
    return content.getvalue()


def _plain(value: Any) -> Any:
    """The value, with each `_NumpyObject` in it made into an array, a list or a scalar."""
    match value:
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        # An array's state is its version, shape, dtype, whether it is by columns, and content.
        case _NumpyObject(state=(_, _, _, _, list(items))):
            return _plain(items)
        case _NumpyObject(state=(_, tuple(shape), dtype, by_columns, bytes(raw))):
            with suppress(TypeError, ValueError):
                return _array(dtype, raw).reshape(shape, order="F" if by_columns else "C")
        case _NumpyObject(arguments=(dtype, bytes(raw))):
            with suppress(TypeError, ValueError):
                return _array(dtype, raw).item() if raw else ""
    return None if isinstance(value, _NumpyObject) else value


def _array(dtype: Any, raw: bytes) -> Any:
    match dtype:
        case _NumpyObject(arguments=(str(kind), *_), state=(_, str(byte_order), *_)):
            if kind.startswith(tuple("biufUS")):
                return np.frombuffer(raw, byte_order + kind)
    raise ValueError("The array holds neither numbers nor strings.")


def _why_unreadable(content: bytes) -> str:
    from torch.serialization import get_unsafe_globals_in_checkpoint

    start, foreign = content[:2], []
    with suppress(Exception), zipfile.ZipFile(BytesIO(content)) as archive:
        start = next(archive.read(n)[:2] for n in archive.namelist() if n.endswith("data.pkl"))
        foreign = sorted(get_unsafe_globals_in_checkpoint(BytesIO(content)))
    if foreign:
        return f"holds {', '.join(foreign)}, which is refused because loading it could run code"
    if start in (b"\x80\x04", b"\x80\x05"):
        return (
            f"was saved with pickle protocol {start[1]}, which PyTorch cannot load without the "
            "risk of running code from the file. If you trust it, save it again with "
            "torch.save(torch.load(path, weights_only=False), new_path)"
        )
    return "is cut short, damaged, or not a PyTorch file that can be loaded safely"
