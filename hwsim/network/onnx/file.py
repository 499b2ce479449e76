"""Open an ONNX file and read its tensors, trusting nothing that it says about sizes or paths."""

import os
from math import prod
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from hwsim.data.tables import existing
from hwsim.errors import InputError
from hwsim.substrate.checks import MOST_WEIGHTS

MOST_BYTES = 1 << 30
MOST_NODES = 100_000
OPSETS = range(7, 30)

_CUT_SHORT = "this is not an ONNX model, or it is cut short"


class ModelFile:
    """The parsed file. Its errors leave the file's name to the caller."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        file = existing(path, MOST_BYTES)
        self.folder, self._values = file.absolute().parent.resolve(), 0
        try:
            model = onnx.load_model_from_string(file.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except DecodeError:
            raise InputError(f"{path}: {_CUT_SHORT}") from None
        self.graph = model.graph
        opsets = [entry.version for entry in model.opset_import if standard(entry.domain)]
        if not (opsets and self.graph.output and self.graph.node):
            raise InputError(f"{path}: {_CUT_SHORT}")
        self.opset: int = opsets[0]
        if self.opset not in OPSETS:
            known = f"{OPSETS[0]} to {OPSETS[-1]}"
            raise InputError(f"{path}: it uses opset {self.opset}, and hwsim reads {known}")
        if len(self.graph.node) > MOST_NODES:
            raise InputError(f"{path}: it has more nodes than the limit of {MOST_NODES:,}")
        names = [value.name for value in (*self.graph.input, *self.graph.output)]
        names += [name for node in self.graph.node for name in (node.op_type, *node.output)]
        if not all(isinstance(name, str) for name in names):
            raise InputError(f"{path}: it is damaged, since some of its names are not text")

    def reserve(self, values: int) -> None:
        """Count constants, stored or worked out, against the limit before they are made."""
        self._values += values
        if self._values > MOST_WEIGHTS:
            raise InputError(f"its constants hold more than the limit of {MOST_WEIGHTS:,} values")

    def tensor(self, stored: TensorProto) -> Any:
        """The values as a NumPy array."""
        if min(stored.dims, default=0) < 0:
            raise InputError(f"the tensor {stored.name!r} has a negative size")
        self.reserve(prod(stored.dims))
        try:
            if stored.data_location == TensorProto.EXTERNAL:
                data = self._external(stored)
                stored = TensorProto(dims=stored.dims, data_type=stored.data_type, raw_data=data)
            return numpy_helper.to_array(stored)
        except InputError:
            raise
        except (KeyError, OSError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"the tensor {stored.name!r} is damaged: {error}") from None

    def _external(self, stored: TensorProto) -> bytes:
        entries = {entry.key: entry.value for entry in stored.external_data}
        file = (self.folder / entries["location"]).resolve()
        if not file.is_relative_to(self.folder):
            raise InputError(
                f"the tensor {stored.name!r} is kept in {entries['location']!r}, which leads "
                "outside the model's folder. Copy it into the folder"
            )
        if not file.is_file():
            raise InputError(f"its weights are kept in {file}, and there is no such file")
        size, offset = file.stat().st_size, int(entries.get("offset", 0))
        most = prod(stored.dims) * helper.tensor_dtype_to_np_dtype(stored.data_type).itemsize
        length = int(entries.get("length", min(most, size - offset)))
        if not 0 <= offset <= offset + length <= size or length > most:
            raise InputError(f"{file} is cut short, or does not hold the tensor {stored.name!r}")
        with file.open("rb") as opened:
            opened.seek(offset)
            return bytes(opened.read(length))


def standard(domain: str) -> bool:
    return domain in ("", "ai.onnx")
