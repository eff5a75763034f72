"""What passes between the coordinator and its shards: MessagePack, and nothing that runs."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import msgpack
import numpy as np

from cfgdb.cfql import syntax
from cfgdb.control import Control
from cfgdb.engine.parameters import Parameters

_ARRAY, _BIG_INTEGER = 1, 2

_NODES = {kind.__name__: kind for kind in syntax.Node.__subclasses__()}


def pack(message: object) -> bytes:
    packed: bytes = msgpack.packb(message, default=_extension)
    return packed


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, ext_hook=_extended)


def _extension(value: object) -> object:
    if isinstance(value, np.ndarray):
        return msgpack.ExtType(_ARRAY, pack((value.dtype.str, value.shape, value.tobytes())))
    if isinstance(value, int):
        return msgpack.ExtType(_BIG_INTEGER, b"%d" % value)
    raise TypeError(f"A {type(value).__name__} is not plain data.")


def _extended(code: int, packed: bytes) -> object:
    if code == _BIG_INTEGER:
        return int(packed)
    kind, shape, buffer = unpack(packed)
    return np.frombuffer(buffer, kind).reshape(shape).copy()  # Kernels take writable arrays.


def pack_statement(command: syntax.Command, parameters: Parameters) -> bytes:
    """A syntax tree, with the values of the parameters in it and no others."""
    used = (node for node in _nodes(command) if isinstance(node, syntax.Parameter))
    return pack((_plain(command), {node.name: parameters.raw(node) for node in used}))


def unpack_statement(packed: bytes, control: Control) -> tuple[Any, Parameters]:
    tree, values = unpack(packed)
    return _tree(tree), Parameters(values, control)


def _nodes(part: object) -> Iterator[syntax.Node]:
    if isinstance(part, syntax.Node):
        yield part
        part = tuple(vars(part).values())
    for member in part if isinstance(part, tuple) else ():
        yield from _nodes(member)


def _plain(part: object) -> object:
    if isinstance(part, syntax.Node):
        members = {member.name: _plain(getattr(part, member.name)) for member in fields(part)}
        return {"": type(part).__name__, **members}
    return list(map(_plain, part)) if isinstance(part, tuple) else part


def _tree(part: object) -> Any:
    if isinstance(part, dict):
        return _NODES[part.pop("")](**{name: _tree(member) for name, member in part.items()})
    return tuple(map(_tree, part)) if isinstance(part, list) else part
