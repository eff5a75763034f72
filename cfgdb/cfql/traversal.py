"""Visits the parts of an expression, without recursion."""

from collections.abc import Iterator
from typing import assert_never

from cfgdb.cfql import syntax
from cfgdb.cfql.syntax import Expression


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all below it, parents first, from left to right."""
    pending = [expression]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def depth(expression: Expression) -> int:
    """The operators on the longest way down: 0 for a field or a constant."""
    levels, level = 0, [expression]
    while level := [child for node in level for child in children(node)]:
        levels += 1
    return levels


def children(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case syntax.Literal() | syntax.Parameter() | syntax.Field():
            return ()
        case syntax.Arithmetic(first, rest):
            return (first, *(operand for _, operand in rest))
        case syntax.Negative() | syntax.Absolute() | syntax.Not() | syntax.IsNull():
            return (expression.operand,)
        case syntax.Comparison(_, left, right):
            return (left, right)
        case syntax.And(terms) | syntax.Or(terms):
            return terms
        case syntax.In(operand, choices):
            return (operand, *choices) if isinstance(choices, tuple) else (operand, choices)
        case syntax.Between(operand, low, high):
            return (operand, low, high)
        case syntax.Like(operand, pattern):
            return (operand, pattern)
        case syntax.HasConcept(constant) | syntax.ContainsSmarts(constant):
            return (constant,)
        case syntax.Aggregate(_, argument):
            return () if argument is None else (argument,)
        case _:
            assert_never(expression)
