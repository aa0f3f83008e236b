"""Vectors of float32 for Numba, which itself leaves short loops and exponentials to one number at a time.

A vector's length is known when it is compiled, and LLVM divides it among the registers that the processor has.
"""

# An intrinsic is called with Numba's types, and returns its signature and a function that emits its instructions.
# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator, misc"

import operator

import numpy as np
from llvmlite import ir
from numba import float32, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model

NEGLIGIBLE = -50.0  # as an exponent
LOG2_E = float(np.log2(np.e))
# The polynomial that is 2ˣ from -½ to ½ to float32's precision, with its highest term first.
NODES = np.cos(np.linspace(0, np.pi, 99)) / 2
SERIES = (*np.polyfit(NODES, 2**NODES, 6)[:-1].tolist(), 1.0)
LINE = 16  # numbers in a line of the cache
FLAGS = ("contract",)


class Vector(types.Type):
    def __init__(self, length: int) -> None:
        super().__init__(f"Vector({length})")
        self.length = length


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager, vector):
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.length))


def _address(context, builder, kind, values, vector):
    array, at = values[:2]
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


def _spread(context, builder, value, kind, vector):
    """A vector as it is, and a number in every lane."""
    if isinstance(kind, Vector):
        return value
    empty, first = context.get_value_type(vector)(None), ir.IntType(32)(0)
    one = builder.insert_element(empty, context.cast(builder, value, kind, float32), first)
    return builder.shuffle_vector(one, empty, ir.VectorType(first.type, vector.length)(None))


def _call(builder, name, result, *values):
    kind = ir.FunctionType(result, [value.type for value in values])
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{values[-1].type.count}f32")
    return builder.call(function, values, fastmath=("reassoc", "nnan", "nsz"))


@intrinsic(prefer_literal=True)
def load(typing, array, at, length):
    """So many numbers of a contiguous array, from the place `at` of its memory. No bounds are checked."""
    vector = Vector(length.literal_value)

    def emit(context, builder, signature, values):
        address = _address(context, builder, array, values, vector)
        return builder.load(address, align=4, typ=context.get_value_type(vector))

    return vector(array, types.intp, length), emit


@intrinsic
def store(typing, array, at, vector):
    def emit(context, builder, signature, values):
        builder.store(values[2], _address(context, builder, array, values, vector), align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def prefetch(typing, array, at):
    """Start to bring that place into the processor's cache. It may lie outside the array."""

    def emit(context, builder, signature, values):
        address = _address(context, builder, array, values, Vector(1))
        options = [ir.IntType(32)(one) for one in (0, 3, 1)]  # to be read, soon, as data
        kind = ir.FunctionType(ir.VoidType(), [one.type for one in (address, *options)])
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *options])

    return types.void(array, types.intp), emit


@intrinsic(prefer_literal=True)
def full(typing, length, number):
    vector = Vector(length.literal_value)

    def emit(context, builder, signature, values):
        return _spread(context, builder, values[1], number, vector)

    return vector(length, number), emit


def _elementwise(instructions):
    """An operation on a vector and on another, or a number."""

    def typed(typing, left, right):
        def emit(context, builder, signature, values):
            return instructions(builder, values[0], _spread(context, builder, values[1], right, left))

        return (left(left, right), emit) if isinstance(left, Vector) else None

    return intrinsic(typed)


def _reduction(name, *start):
    def typed(typing, vector):
        def emit(context, builder, signature, values):
            return _call(builder, f"vector.reduce.{name}", ir.FloatType(), *map(ir.FloatType(), start), *values)

        return float32(vector), emit

    return intrinsic(typed)


def _times_power_of_two(builder, x, whole):
    integers = ir.VectorType(ir.IntType(32), x.type.count)
    exponents = builder.shl(builder.fptosi(whole, integers), integers(23))
    return builder.bitcast(builder.add(builder.bitcast(x, integers), exponents), x.type)


def _operator(symbol, name):
    operation = _elementwise(lambda builder, x, y: getattr(builder, name)(x, y, flags=FLAGS))
    overload(symbol)(lambda x, y: (lambda x, y: operation(x, y)) if isinstance(x, Vector) else None)


_operator(operator.add, "fadd")
_operator(operator.sub, "fsub")
_operator(operator.mul, "fmul")
_operator(operator.truediv, "fdiv")
total, highest = _reduction("fadd", 0), _reduction("fmax")
maximum = _elementwise(lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y))
at_least = _elementwise(lambda builder, x, y: builder.select(builder.fcmp_ordered(">=", x, y), x, x.type(None)))


@intrinsic
def exp(typing, vector):
    """eˣ for x ≤ 0, and 0 where that is negligible."""

    def emit(context, builder, signature, values):
        [x], lanes = values, values[0].type
        power = builder.fmul(x, lanes(LOG2_E))
        whole = _call(builder, "rint", lanes, power)
        rest, series = builder.fsub(power, whole), lanes(SERIES[0])
        for term in SERIES[1:]:
            series = builder.fadd(builder.fmul(series, rest, flags=FLAGS), lanes(term), flags=FLAGS)
        result = _times_power_of_two(builder, series, whole)
        return builder.select(builder.fcmp_ordered(">", x, lanes(NEGLIGIBLE)), result, lanes(None))

    return vector(vector), emit
