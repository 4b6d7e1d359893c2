"""One array of `record.zarr`: its metadata, and the encoding of its chunks.

Zarr works here on stores in memory, and never opens the folder. So it sees only files whose checksums hold,
and only metadata whose data type and codecs are on our list: any other codec could run code from the folder.
"""

import functools
import json
import struct
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import zarr
from numcodecs import Blosc
from zarr.buffer.cpu import Buffer
from zarr.codecs import BloscCodec
from zarr.storage import MemoryStore

from rsh.recording.rows import TEXT, missing_value

RECORD = "record.zarr"
_NUMBERS = ("bool", "float32", "float64", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)))
_DTYPES: dict[str, Any] = {name: np.dtype(name) for name in _NUMBERS} | {"string": TEXT}
_FLAT_KEYS: Any = {"name": "default", "configuration": {"separator": "."}}
_LONGEST_CHUNK = 2**24


def create_array(group: zarr.Group, name: str, dtype: Any, **layout: Any) -> zarr.Array:
    """An array that plain xarray opens silently, and whose chunks lie in one folder."""
    return group.create_array(
        name,
        dtype=str if np.dtype(dtype).kind == "T" else dtype,
        fill_value=missing_value(dtype),
        compressors=BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"),
        chunk_key_encoding=_FLAT_KEYS,
        **layout,
    )


def ignore_specification_warnings() -> None:
    """Zarr warns that its specification does not yet cover consolidated metadata and fixed-width text.

    The filter stays, since `catch_warnings` is undone by other threads that use it.
    """
    warnings.filterwarnings("ignore", ".*[Ss]pecification", module="zarr")


@functools.cache
def _metadata(dtype: np.dtype, chunk_size: int) -> bytes:
    """The `zarr.json` of an empty array with one dimension."""
    ignore_specification_warnings()
    store: dict[str, Any] = {}
    create_array(zarr.create_group(MemoryStore(store)), "empty", dtype, shape=(0,), chunks=(chunk_size,))
    return store["empty/zarr.json"].to_bytes()


@dataclass(frozen=True)
class Column:
    name: str
    dtype: np.dtype
    dimension: str
    size: int
    chunk_size: int
    fill: str
    """The value of entries that were never written, as text so that NaN equals itself."""
    metadata: dict[str, Any] = field(compare=False, repr=False)

    @staticmethod
    def new(name: str, dtype: Any, dimension: str, size: int, chunk_size: int, attributes: Any) -> "Column":
        own = {"shape": [size], "dimension_names": [dimension], "attributes": attributes or {}}
        return Column.parse(name, json.loads(_metadata(np.dtype(dtype), chunk_size)) | own)

    @staticmethod
    def parse(name: str, metadata: Any) -> "Column":
        """Raises ValueError unless `metadata` is of the kind that `new` makes."""
        try:
            dtype = _DTYPES[metadata["data_type"]]
            (size,), (dimension,) = metadata["shape"], metadata["dimension_names"]
            (chunk_size,) = metadata["chunk_grid"]["configuration"]["chunk_shape"]
            codecs = [codec["name"] for codec in metadata["codecs"]]
            fill = str(np.array(metadata["fill_value"], dtype).item())
            usual = (
                name.isidentifier()
                and dimension.isidentifier()
                and type(size) is type(chunk_size) is int
                and size >= 0
                and 0 < chunk_size <= _LONGEST_CHUNK
                and codecs == ["vlen-utf8" if dtype == TEXT else "bytes", "blosc"]
                and metadata["chunk_grid"]["name"] == "regular"
                and metadata["chunk_key_encoding"] == _FLAT_KEYS
                and (metadata["zarr_format"], metadata["node_type"]) == (3, "array")
                and not metadata.get("storage_transformers")
            )
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            usual = False
        if not usual:
            raise ValueError(f"describes the array {name!r} in a way that this program does not")
        return Column(name, dtype, dimension, size, chunk_size, fill, metadata)

    @property
    def chunks(self) -> range:
        return range(-(-self.size // self.chunk_size))

    @property
    def metadata_file(self) -> str:
        return f"{RECORD}/{self.name}/zarr.json"

    def chunk_file(self, number: int) -> str:
        return f"{RECORD}/{self.name}/c.{number}"

    def resized(self, size: int) -> "Column":
        return replace(self, size=size, metadata=self.metadata | {"shape": [size]})

    def emptied(self, chunk_size: int) -> "Column":
        grid = {"name": "regular", "configuration": {"chunk_shape": [chunk_size]}}
        return Column.parse(self.name, self.metadata | {"shape": [0], "chunk_grid": grid})

    def means_the_same(self, other: "Column") -> bool:
        """Whether the metadata are equal, apart from how a version of Zarr spells them."""
        if self.metadata == other.metadata:
            return True
        try:
            spelt = [each._array({}).metadata.to_dict() | {"fill_value": None} for each in (self, other)]
        except Exception:  # Zarr has no one error for metadata that it refuses.
            return False
        return self == other and spelt[0] == spelt[1]

    def filler(self, size: int) -> np.ndarray:
        """The values of `size` runs that lack this column."""
        return np.full(size, np.array(self.metadata["fill_value"], self.dtype))

    def decode(self, number: int, content: bytes | None) -> np.ndarray:
        """The values in a chunk. Zarr stores no file for a chunk that holds only the fill value."""
        start = number * self.chunk_size
        stop = min(start + self.chunk_size, self.size)
        if content is None:
            return self.filler(stop - start)
        # Blosc trusts the size in its header, and would read beyond the end of a file that was cut short.
        if len(content) < 16 or struct.unpack_from("<I", content, 12)[0] != len(content):
            raise ValueError("is cut short or was altered")
        try:
            # Text begins with its number of entries, for which memory is taken before any is read.
            if self.dtype == TEXT and struct.unpack_from("<I", Blosc().decode(content))[0] != self.chunk_size:
                raise ValueError("the number of entries is wrong")
            return np.asarray(self._array({f"c.{number}": Buffer.from_bytes(content)})[start:stop])
        except Exception as error:  # Each codec raises errors of its own.
            raise ValueError("cannot be decoded") from error

    def encode_after(self, last_chunk: bytes | None, values: np.ndarray) -> dict[str, bytes | None]:
        """The chunk files that change when `values` are appended, given the one in which they begin."""
        grown, first = self.resized(self.size + len(values)), self.size // self.chunk_size
        store = {} if last_chunk is None else {f"c.{first}": Buffer.from_bytes(last_chunk)}
        grown._array(store)[self.size :] = values
        contents = {key: chunk.to_bytes() for key, chunk in store.items()}
        return {self.chunk_file(number): contents.get(f"c.{number}") for number in grown.chunks[first:]}

    def _array(self, chunks: dict[str, Any]) -> zarr.Array:
        chunks["zarr.json"] = Buffer.from_bytes(json.dumps(self.metadata).encode())
        return zarr.open_array(MemoryStore(chunks), mode="r+", zarr_format=3)
