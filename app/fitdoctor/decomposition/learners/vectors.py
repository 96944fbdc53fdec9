"""The processor's vector registers as values in kernels.

numba vectorizes a plain loop over memory, but keeps no block of sums in registers from one pass to the next. A vector
takes the operators below, with another or with a number on its right. Nothing checks a bound.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils, codegen, config
from numpy.typing import DTypeLike, NDArray

# numba's annotations of these are missing, or count the typing context among an intrinsic's arguments.
_extending, _cgutils, _codegen, _config = cast(tuple[Any, ...], (extending, cgutils, codegen, config))
_FEATURES = _codegen.get_host_cpu_features() if _config.CPU_FEATURES is None else _config.CPU_FEATURES
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
LANES = VECTOR_BYTES // 8
"""Of floats in double precision, or of long integers."""
# A vector that straddles two lines of the cache takes twice as long to load.
_LINE_BYTES = 64


def padded(shape: tuple[int, ...], dtype: DTypeLike = float) -> NDArray[Any]:
    """Zeros, with each row lengthened to whole lines of the cache, and so to whole vectors."""
    per_line = _LINE_BYTES // np.dtype(dtype).itemsize
    shape = (*shape[:-1], -(-shape[-1] // per_line) * per_line)
    room = np.zeros(np.prod(shape) + per_line, dtype)
    start = -room.ctypes.data % _LINE_BYTES // room.itemsize
    return room[start : start - per_line].reshape(shape)


def padded_copy(numbers: NDArray[Any], dtype: DTypeLike = float) -> NDArray[Any]:
    copy = padded(numbers.shape, dtype)
    copy[..., : numbers.shape[-1]] = numbers
    return copy


class _Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"vector({dtype}, {lanes})")


@extending.register_model(_Vector)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        cast(Any, super()).__init__(
            manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes)
        )


def _intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], _extending.intrinsic(prefer_literal=True)(typer))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: _Vector) -> Any:
    kind = signature.args[0]
    place = [context.cast(builder, arguments[axis], signature.args[axis], types.intp) for axis in (1, 2)]
    first = _cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, arguments[0]), place
    )
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


def _in_every_lane(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    blank, number = context.get_value_type(vector)(ir.Undefined), context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), vector.lanes)(None))


@_intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any, registers: Any) -> Any:
    """As many numbers from this place on as fill a constant count of registers."""
    vector = _Vector(matrix.dtype, registers.literal_value * VECTOR_BYTES * 8 // matrix.dtype.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, vector), align=1)

    return vector(matrix, row, column, registers), generate


@_intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments, vector), align=1)

    return types.none(matrix, row, column, vector), generate


@_intrinsic
def filled(_: Any, like: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _in_every_lane(context, builder, arguments[1], number, like)

    return like(like, number), generate


@_intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments)

    return chosen(condition, chosen, otherwise), generate


@_intrinsic
def bits_as_floats(_: Any, integers: Any) -> Any:
    floats = _Vector(types.float64, integers.lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(floats))

    return floats(integers), generate


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """`instruction` is LLVM's name for it on integers, or the sign of a comparison."""
    is_comparison = not instruction.isidentifier()

    def typer(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if not isinstance(left, _Vector):
                return None
            return _Vector(types.boolean, left.lanes) if is_comparison else left

        return result

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = signature.args
        pair = arguments[0], _in_every_lane(context, builder, arguments[1], right, left)
        is_float = isinstance(left.dtype, types.Float)
        if is_comparison:
            return (builder.fcmp_ordered if is_float else builder.icmp_signed)(instruction, *pair)
        if is_float:
            return getattr(builder, "f" + instruction)(*pair, flags=["contract"])
        return getattr(builder, instruction)(*pair)

    _extending.type_callable(operation)(typer)
    _extending.lower_builtin(operation, _Vector, types.Any)(generate)


for _name, _instruction in {"truediv": "div", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _name), _instruction)
for _name in ("add", "sub", "mul", "and_", "or_"):
    _define(getattr(operator, _name), _name)
