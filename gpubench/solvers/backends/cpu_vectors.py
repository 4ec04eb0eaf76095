"""The words of `vectors` for the CPU: a Numba type that is one of LLVM's vectors."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from gpubench.solvers.backends.vectors import WIDTH

INDEX = ir.IntType(32)
COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">=", operator.eq: "=="}
INSTRUCTIONS = {  # for whole numbers, and for floats
    operator.add: ("add", "fadd"),
    operator.iadd: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.isub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: ("", "fdiv"),
    operator.and_: ("and_", ""),
    operator.or_: ("or_", ""),
    operator.lshift: ("shl", ""),
    operator.rshift: ("ashr", ""),
}


class VectorType(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = types.Integer.from_bitwidth(element.bitwidth) if isinstance(element, types.Integer) else element
        super().__init__(f"vector({self.element})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, types.Float)


@register_model(VectorType)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), WIDTH))


def _common(*operands: types.Type) -> VectorType | None:
    """The widest of the vectors. Scalars follow it."""
    vectors = [own for own in operands if isinstance(own, VectorType)]
    has_float = any(isinstance(getattr(own, "element", own), types.Float) for own in operands)
    if not vectors or any(own.is_float != has_float for own in vectors):
        return None
    return max(vectors, key=lambda own: getattr(own.element, "bitwidth", 1))


def _joined(builder: Any, elements: Iterable[ir.Value]) -> ir.Value:
    elements = list(elements)
    vector = ir.VectorType(elements[0].type, WIDTH)(ir.Undefined)
    for column, element in enumerate(elements):
        vector = builder.insert_element(vector, element, INDEX(column))
    return vector


def _elements(builder: Any, vector: ir.Value) -> list[ir.Value]:
    return [builder.extract_element(vector, INDEX(column)) for column in range(WIDTH)]


def _shuffled(builder: Any, vector: ir.Value, sources: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, WIDTH)(sources))


def _converted(context: Any, builder: Any, value: ir.Value, source: types.Type, target: VectorType) -> ir.Value:
    if not isinstance(source, VectorType):
        alone = context.get_value_type(target)(ir.Undefined)
        alone = builder.insert_element(alone, context.cast(builder, value, source, target.element), INDEX(0))
        return _shuffled(builder, alone, [0] * WIDTH)
    if source == target:
        return value
    if source.is_float != target.is_float:
        convert = builder.sitofp if target.is_float else builder.fptosi
    elif source.element.bitwidth < target.element.bitwidth:
        convert = builder.fpext if target.is_float else builder.sext
    else:
        convert = builder.fptrunc if target.is_float else builder.trunc
    return convert(value, context.get_value_type(target))


def _alike(context: Any, builder: Any, kinds: Any, values: Any) -> list[ir.Value]:
    common: Any = _common(*kinds)
    return [_converted(context, builder, *own, common) for own in zip(values, kinds, strict=True)]


def _compared(builder: Any, kind: Any, symbol: str, first: ir.Value, second: ir.Value) -> ir.Value:
    return (builder.fcmp_ordered if kind.is_float else builder.icmp_signed)(symbol, first, second)


def _define_operator(operation: Callable[..., Any]) -> None:
    def result(first: types.Type, second: types.Type) -> VectorType | None:
        common = _common(first, second)
        return VectorType(types.boolean) if common and operation in COMPARISONS else common

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        common: Any = _common(*signature.args)
        operands = _alike(context, builder, signature.args, values)
        if operation in COMPARISONS:
            return _compared(builder, common, COMPARISONS[operation], *operands)
        return getattr(builder, INSTRUCTIONS[operation][common.is_float])(*operands)

    type_callable(operation)(lambda context: result)
    for operands in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(operation, *operands)(generate)


for _operation in (*COMPARISONS, *INSTRUCTIONS):
    _define_operator(_operation)


def _address(context: Any, builder: Any, kind: types.Array, array: ir.Value, place: ir.Value) -> ir.Value:
    if kind.layout != "C":
        raise TypeError("vectors need contiguous arrays")
    return builder.gep(context.make_array(kind)(context, builder, array).data, [place])


def _line_address(context: Any, builder: Any, kinds: Any, values: Any) -> ir.Value:
    line = context.cast(builder, values[1], kinds[1], types.intp)
    first = _address(context, builder, kinds[0], values[0], builder.mul(line, line.type(WIDTH)))
    return builder.bitcast(first, context.get_value_type(VectorType(kinds[0].dtype)).as_pointer())


@intrinsic
def columns(typing: Any) -> Any:
    return VectorType(types.int32)(), lambda *_: ir.VectorType(INDEX, WIDTH)(list(range(WIDTH)))


@intrinsic
def load(typing: Any, array: Any, line: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        return builder.load(_line_address(context, builder, signature.args, values), align=4)

    return VectorType(array.dtype)(array, line), generate


@intrinsic
def store(typing: Any, array: Any, line: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored = _converted(context, builder, values[2], vector, VectorType(array.dtype))
        builder.store(stored, _line_address(context, builder, signature.args, values), align=4)

    return types.void(array, line, vector), generate


@intrinsic
def gather(typing: Any, array: Any, places: Any) -> Any:
    """One load for each element: AVX2's own gather is no faster, and on many processors slower."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        address = partial(_address, context, builder, array, values[0])
        return _joined(builder, (builder.load(address(place)) for place in _elements(builder, values[1])))

    return VectorType(array.dtype)(array, places), generate


@intrinsic
def gather_across(typing: Any, array: Any, lines: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        length = builder.extract_value(context.make_array(array)(context, builder, values[0]).shape, 1)
        firsts = (builder.mul(builder.sext(line, length.type), length) for line in _elements(builder, values[1]))
        starts = [_address(context, builder, array, values[0], first) for first in firsts]
        offset = context.cast(builder, values[2], place, types.intp)
        return _joined(builder, (builder.load(builder.gep(start, [offset])) for start in starts))

    return VectorType(array.dtype)(array, lines, place), generate


@intrinsic
def scatter(typing: Any, array: Any, places: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored = _converted(context, builder, values[2], vector, VectorType(array.dtype))
        for place, element in zip(_elements(builder, values[1]), _elements(builder, stored), strict=True):
            builder.store(element, _address(context, builder, array, values[0], place))

    return types.void(array, places, vector), generate


@intrinsic
def select(typing: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        return builder.select(values[0], *_alike(context, builder, (then, otherwise), values[1:]))

    common = _common(then, otherwise)
    return common and (common(condition, then, otherwise), generate)


def _extreme(symbol: str) -> Any:
    @intrinsic
    def extreme(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
            operands = _alike(context, builder, signature.args, values)
            return builder.select(_compared(builder, common, symbol, *operands), *operands)

        common = _common(first, second)
        return common and (common(first, second), generate)

    return extreme


def _conversion(element: types.Type | None) -> Any:
    @intrinsic
    def conversion(typing: Any, source: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
            return _converted(context, builder, values[0], source, signature.return_type)

        return VectorType(element or source)(source), generate

    return conversion


@intrinsic
def top(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        (highest,) = values
        for step in (4, 2, 1):
            other = _shuffled(builder, highest, [column ^ step for column in range(WIDTH)])
            highest = builder.select(_compared(builder, vector, ">", highest, other), highest, other)
        return builder.extract_element(highest, INDEX(0))

    return vector.element(vector), generate


VECTOR_WORDS = {
    "columns": columns,
    "spread": _conversion(None),
    "load": load,
    "store": store,
    "gather": gather,
    "gather_across": gather_across,
    "scatter": scatter,
    "select": select,
    "lower": _extreme("<"),
    "higher": _extreme(">"),
    "as_int32": _conversion(types.int32),
    "as_float32": _conversion(types.float32),
    "as_float64": _conversion(types.float64),
    "top": top,
}
