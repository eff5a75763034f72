"""The clauses that several statements share: WHERE, and the fields to return."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from cfgdb.cfql import syntax, walk
from cfgdb.cfql.defaults import field_output
from cfgdb.engine.expressions import Compiled, Compiler
from cfgdb.engine.frames import Frame
from cfgdb.engine.operators.base import Operator
from cfgdb.engine.operators.relational import Filter, Project
from cfgdb.engine.scope import Scope
from cfgdb.engine.table import BUILT_IN
from cfgdb.errors import Error


def filtered(
    source: Operator[Frame], where: syntax.Expression | None, scope: Scope
) -> Operator[Frame]:
    if where is None:
        return source
    # Matching SMARTS parses each molecule, so it sees only the rows that the other terms leave.
    terms = sorted(
        conjuncts(where),
        key=lambda term: any(isinstance(node, syntax.ContainsSmarts) for node in walk(term)),
    )
    return Filter(source, [Compiler(scope).condition(term) for term in terms])


def expanded(
    outputs: syntax.Outputs, scope: Scope, extra: Sequence[str] = ()
) -> list[syntax.Output]:
    """The outputs with `*` spelt out: the stored fields, and then `extra`."""
    listed = [output for output in outputs if isinstance(output, syntax.Output)]
    if len(listed) == len(outputs):
        return listed
    taken = {*BUILT_IN, *scope.details, *extra}
    properties = scope.collection.descriptor.property_kinds
    star = [
        *map(syntax.Field, BUILT_IN),
        *(syntax.Field(name, in_properties=name in taken) for name in properties),
        *map(syntax.Field, extra),
    ]
    named = {output.name for output in listed}
    rest = [output for output in map(field_output, star) if output.name not in named]
    return [
        each
        for output in outputs
        for each in ([output] if isinstance(output, syntax.Output) else rest)
    ]


def projected(
    source: Operator[Frame], outputs: Sequence[syntax.Output], scope: Scope, compiler: Compiler
) -> Project:
    columns: dict[str, Callable[[Frame], list[Any]]] = {}
    pictures = []
    for output in outputs:
        if output.name in columns:
            message = f"{output.name} is listed twice. Rename one of them with AS."
            raise output.error("invalid_query", message)
        if detail := scope.detail(output.expression):
            columns[output.name] = detail.compute
            pictures += [output.name] * detail.is_picture
        else:
            columns[output.name] = partial(_listed, compiler.compile(output.expression))
    return Project(source, columns, pictures)


@contextmanager
def located(node: syntax.Node, prefix: str = "") -> Iterator[None]:
    """Give an error from outside the planner the position of the clause that caused it."""
    try:
        yield
    except Error as failure:
        raise node.error(failure.code, prefix + failure.message) from None


def _listed(compiled: Compiled, frame: Frame) -> list[Any]:
    return compiled.evaluate(frame).to_list(len(frame)) if len(frame) else []


def conjuncts(expression: syntax.Expression) -> Iterator[syntax.Expression]:
    if isinstance(expression, syntax.And):
        for term in expression.terms:
            yield from conjuncts(term)
    else:
        yield expression
