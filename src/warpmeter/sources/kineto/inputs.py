"""An operator's arguments, in a trace that was made with `record_shapes=True`."""

from functools import lru_cache
from itertools import zip_longest

import msgspec

from warpmeter.support.operator_inputs import UNKNOWN, Argument, Tensor

# PyTorch's names for C++'s types. The others differ only in their namespace and case.
_TYPES = {
    "float": "float32",
    "double": "float64",
    "c10::Half": "float16",
    "long int": "int64",
    "long": "int64",
    "__int64": "int64",
    "int": "int32",
    "short int": "int16",
    "short": "int16",
    "signed char": "int8",
    "unsigned char": "uint8",
    "long unsigned int": "uint64",
    "unsigned int": "uint32",
    "short unsigned int": "uint16",
    "c10::complex<float>": "complex64",
    "c10::complex<double>": "complex128",
    "c10::complex<c10::Half>": "complex32",
}
_Numbers = list[int | list[int]]
_numbers = msgspec.json.Decoder(list[_Numbers], strict=False).decode
_texts = msgspec.json.Decoder(list[str]).decode


@lru_cache(maxsize=1 << 14)
def arguments_text(types: bytes, sizes: bytes, strides: bytes, values: bytes) -> str | None:
    """From the JSON of these four entries. Older releases have only the first two."""
    try:
        columns = zip_longest(_texts(types), _numbers(sizes), _numbers(strides), _texts(values))
        return msgspec.json.encode([_argument(*column) for column in columns]).decode()
    except (ValueError, TypeError):
        return None


def _argument(kind: str, sizes: _Numbers, strides: _Numbers | None, value: str | None) -> Argument:
    if kind == "TensorList":
        # A long list is written as an empty one.
        return [_tensor(None, *each) for each in zip_longest(sizes, strides or ())] or UNKNOWN
    if kind in ("Scalar", "ScalarList", "GenericList", "Int", "Double", "Bool"):
        return _value(value or "")
    if kind in ("", "None", "Device", "String", "Generator"):
        return None
    return _tensor(_TYPES.get(kind) or kind.removeprefix("c10::").lower(), sizes, strides)


def _tensor(kind: str | None, sizes: object, strides: object) -> Tensor:
    tensor = msgspec.convert({"type": kind, "sizes": sizes, "strides": strides}, Tensor)
    has_strides = len(tensor.strides or ()) == len(tensor.sizes)
    return tensor if has_strides else Tensor(kind, tensor.sizes)


def _value(text: str) -> Argument:
    if text.startswith("["):
        return [_value(item.strip()) for item in text.strip("[]").split(",") if item]
    if text.removeprefix("-").isdecimal():
        return int(text)
    return {"True": True, "False": False, "0.": 0.0, "1.": 1.0}.get(text, UNKNOWN)
