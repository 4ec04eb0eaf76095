"""Rewrites a solver's loops into the form in which they run fast on a GPU. Results do not change.

Numba turns `for` into an iterator with a 64-bit count and a validity flag. The CPU's optimiser removes those, but
NVIDIA's does not, and they become two thirds of a loop's instructions. So each `for` becomes a `while`.

A GPU thread also waits for memory on every turn of a loop that stores, since no load may pass a store that could be
to the same place. The turns of a loop over `mine_interleaved` are independent, so several are taken in step, and
all their loads come before any of their stores. With two turns, `total += x[row]; y[row] += 1` becomes:

    loaded_0 = x[row_0]; loaded_1 = x[row_1]
    total += loaded_0
    if row_1 is in range: total += loaded_1
    loaded_0 = y[row_0]; loaded_1 = y[row_1]
    y[row_0] = loaded_0 + 1; y[row_1] = loaded_1 + 1

A turn past the end repeats the first, so it stores the same values in the same places again.
"""

import ast
import copy
import inspect
from types import FunctionType

LOOP_WORDS = ("range", "mine", "mine_interleaved")


def with_fast_loops(function: FunctionType, lanes: int, turns: int) -> FunctionType:
    """A copy for teams of `lanes`. It needs `cuda`, `int64` and `uint32` among its globals."""
    if function.__closure__ or not set(LOOP_WORDS) & set(function.__code__.co_names):
        return function
    lines, first = inspect.getsourcelines(function)
    tree = ast.increment_lineno(ast.parse("".join(lines)), first - 1)
    module = compile(_ForToWhile(lanes, turns).visit(tree), function.__code__.co_filename, "exec")
    code = next(constant for constant in module.co_consts if getattr(constant, "co_name", "") == function.__name__)
    return FunctionType(code, function.__globals__)


class _ForToWhile(ast.NodeTransformer):
    def __init__(self, lanes: int, turns: int) -> None:
        self.lanes, self.turns = lanes, turns

    def visit_For(self, loop: ast.For) -> ast.AST | list[ast.stmt]:
        self.generic_visit(loop)
        match loop:
            case ast.For(ast.Name(counter), ast.Call(ast.Name(word), bounds), orelse=[]) if word in LOOP_WORDS:
                return self._as_while(loop, counter, word, [ast.unparse(bound) for bound in bounds])
        return loop

    def _as_while(self, loop: ast.For, counter: str, word: str, bounds: list[str]) -> list[ast.stmt]:
        """The counter moves on before the body, so that `continue` works. A step must be positive."""
        if word == "range":
            kind, (start, stop, step) = "int64", ["0", *bounds, "1"] if len(bounds) == 1 else [*bounds, "1"][:3]
        else:  # unsigned, or every access would first test for a negative index
            kind, (start, stop, step) = "uint32", ("cuda.threadIdx.x", bounds[0], str(self.lanes))
        at, end = f"_next_{loop.lineno}", f"_stop_{loop.lineno}"
        advance, header, body = f"{at} = {kind}({at} + {step})", f"{counter} = {at}", loop.body
        if word == "mine_interleaved":
            header, body = f"{counter}_0 = {at}", _interleaved(counter, loop.body, self.turns)
            for turn in range(1, self.turns):
                header += f"; {advance}; _in_range_{turn} = {at} < {end}"
                header += f"; {counter}_{turn} = {at} if _in_range_{turn} else {counter}_0"
        source = f"{at} = {kind}({start}); {end} = {kind}({stop})\nwhile {at} < {end}: {header}; {advance}"
        *before, repeat = _parsed(source, loop)
        assert isinstance(repeat, ast.While)
        repeat.body += body
        return [*before, repeat]


def _interleaved(counter: str, body: list[ast.stmt], turns: int) -> list[ast.stmt]:
    """A name that a turn sets before it reads it is that turn's own. Any other, such as a sum, is shared."""
    own, read, result = {counter}, set[str](), []
    for statement in (part for whole in body for part in _loads_first(whole)):
        written = _names(statement, ast.Store)
        read |= _names(statement, ast.Load) | (written if isinstance(statement, ast.AugAssign) else set())
        own |= written - read
        repeatable = written <= own and not isinstance(statement, ast.Expr)
        for turn in range(turns):
            renamed = _renamed(statement, own, turn)
            guarded = f"if _in_range_{turn}: {ast.unparse(renamed)}"
            result += [renamed] if repeatable or not turn else _parsed(guarded, statement)
    return result


def _loads_first(statement: ast.stmt) -> list[ast.stmt]:
    """A statement for each element that this one reads, and then the rest of it."""
    loads: list[str] = []

    class Hoist(ast.NodeTransformer):
        def visit_Subscript(self, element: ast.Subscript) -> ast.expr:
            if isinstance(element.ctx, ast.Store):
                return element
            loads.append(f"_loaded_{statement.lineno}_{len(loads)} = {ast.unparse(element)}")
            return ast.Name(loads[-1].partition(" ")[0], ast.Load())

    match statement:
        case ast.AugAssign(ast.Subscript() as element, operator, change):
            changed = ast.BinOp(element, operator, change)
            (statement,) = _parsed(f"{ast.unparse(element)} = {ast.unparse(changed)}", statement)
        case _ if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr):
            raise TypeError(f"line {statement.lineno}: a loop over mine_interleaved may only assign and call")
    rest = ast.unparse(Hoist().visit(statement))
    return _parsed("\n".join([*loads, rest]), statement)


def _names(tree: ast.AST, use: type) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def _renamed(statement: ast.stmt, names: set[str], turn: int) -> ast.stmt:
    statement = copy.deepcopy(statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and node.id in names:
            node.id = f"{node.id}_{turn}"
    return statement


def _parsed(source: str, origin: ast.stmt) -> list[ast.stmt]:
    """Statements that errors and profilers place at `origin`'s line."""
    module = ast.parse(source)
    for node in ast.walk(module):
        ast.copy_location(node, origin)
    return module.body
