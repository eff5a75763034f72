"""Expressions, checked once against a scope and compiled to functions of a frame."""

import operator
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial, reduce
from typing import Literal, NamedTuple, assert_never

import numpy as np

from cfgdb.cfql import quote_text, syntax, unparse
from cfgdb.engine import columns
from cfgdb.engine.columns import Column, kind_of
from cfgdb.engine.frames import Frame
from cfgdb.engine.scope import NUMBER, TEXT, Kinds, Scope
from cfgdb.engine.table import StoredField
from cfgdb.errors import Error
from cfgdb.graph import Value
from cfgdb.index.scans import has_concept

_DISTANCE = syntax.Field("distance")
_TRUE = np.ones(1, np.bool_)


class Compiled(NamedTuple):
    source: syntax.Expression
    kinds: Kinds
    evaluate: Callable[[Frame], Column]


class Compiler:
    """`over` is what a row will be: a graph, a search's hit, a query, or a group of graphs."""

    def __init__(
        self, scope: Scope, over: Literal["graphs", "hits", "queries", "groups"] = "graphs"
    ) -> None:
        self._scope = scope
        self._over = over

    def condition(self, expression: syntax.Expression) -> Compiled:
        compiled = self.compile(expression)
        if compiled.kinds == TEXT:
            message = f"{unparse(expression)} is text, where a condition is needed."
            raise expression.error("type_mismatch", message)
        return compiled

    def number(self, expression: syntax.Expression) -> Compiled:
        compiled = self.compile(expression)
        if compiled.kinds == TEXT:
            message = f"{unparse(expression)} is text, where a number is needed."
            raise expression.error("type_mismatch", message)
        return compiled

    def compile(self, node: syntax.Expression) -> Compiled:
        match node:
            case syntax.Literal() | syntax.Parameter():
                return _constant(node, self._scope.parameters.value(node))
            case syntax.Field():
                return self._field(node)
            case syntax.Arithmetic():
                return self._arithmetic(node)
            case syntax.Negative() | syntax.Absolute():
                function = operator.neg if isinstance(node, syntax.Negative) else operator.abs
                return _apply(node, partial(columns.calculate, function), self.number(node.operand))
            case syntax.Comparison():
                return self._comparison(node, node.operator, self.compile(node.left), node.right)
            case syntax.Between():
                operand = self.compile(node.operand)
                above = self._comparison(node, ">=", operand, node.low)
                below = self._comparison(node, "<=", operand, node.high)
                return _apply(node, columns.conjoin, above, below)
            case syntax.And() | syntax.Or():
                join = columns.conjoin if isinstance(node, syntax.And) else columns.disjoin
                return _fold(node, join, [self.condition(term) for term in node.terms])
            case syntax.Not():
                return _apply(node, columns.negate, self.condition(node.operand))
            case syntax.IsNull():
                operand = self.compile(node.operand)
                return _apply(node, lambda column: Column.of_truth(~column.known, _TRUE), operand)
            case syntax.In():
                return self._in(node)
            case syntax.Like():
                return self._like(node)
            case syntax.HasConcept():
                return self._has_concept(node)
            case syntax.ContainsSmarts():
                return self._contains_smarts(node)
            case syntax.Aggregate():
                return self._aggregate(node)
            case _:
                assert_never(node)

    def _field(self, node: syntax.Field) -> Compiled:
        if self._over == "hits" and node == _DISTANCE:
            return Compiled(
                node, NUMBER, lambda frame: Column.of(np.asarray(frame.distances).tolist())
            )
        if self._over in ("hits", "queries") and self._scope.detail(node):
            raise node.error(
                "invalid_query",
                f"{unparse(node)} can only be listed, on its own. A stored property of that name "
                f"is {unparse(replace(node, in_properties=True))}.",
            )
        if self._over == "queries":
            node = replace(node, of_query=True)
        stored = self._scope.stored(node)
        if node.of_query:
            return Compiled(
                node, self._scope.query_kinds(stored), lambda frame: frame.query_column(stored)
            )
        return Compiled(node, self._scope.kinds(stored), partial(_of_rows, stored))

    def _arithmetic(self, node: syntax.Arithmetic) -> Compiled:
        first = self.number(node.first)
        rest = [(columns.ARITHMETIC[symbol], self.number(term)) for symbol, term in node.rest]

        def evaluate(frame: Frame) -> Column:
            result = first.evaluate(frame)
            for function, term in rest:
                result = columns.calculate(function, result, term.evaluate(frame))
            return result

        return Compiled(node, NUMBER, evaluate)

    def _comparison(
        self, node: syntax.Expression, symbol: str, left: Compiled, other: syntax.Expression
    ) -> Compiled:
        right = self.compile(other)
        self._check_comparable(left, right)
        return _apply(node, partial(columns.compare, symbol), left, right)

    def _in(self, node: syntax.In) -> Compiled:
        operand, parameters = self.compile(node.operand), self._scope.parameters
        if isinstance(node.choices, syntax.Parameter):
            values = parameters.values(node.choices)
        else:
            constants = [choice for choice in node.choices if isinstance(choice, syntax.Constant)]
            if len(constants) < len(node.choices):
                tests = [self._comparison(node, "=", operand, choice) for choice in node.choices]
                return _fold(node, columns.disjoin, tests)
            values = [parameters.value(constant) for constant in constants]
        for example in {kind_of(value): value for value in values if value is not None}.values():
            literal = syntax.Literal(example, line=node.line, column=node.column)
            self._check_comparable(operand, self.compile(literal))
        return _apply(node, partial(columns.among, choices=set(values)), operand)

    def _like(self, node: syntax.Like) -> Compiled:
        operand = self.compile(node.operand)
        if operand.kinds == NUMBER:
            message = f"LIKE matches text, and {unparse(node.operand)} is a number."
            raise node.error("type_mismatch", message)
        test = like(self._scope.parameters.text(node.pattern, "LIKE"))
        return _apply(node, partial(columns.matches, test=test), operand)

    def _has_concept(self, node: syntax.HasConcept) -> Compiled:
        if self._over == "queries":
            raise node.error(
                "invalid_query", "HAS CONCEPT tests stored graphs. List concepts instead."
            )
        scope = self._scope
        concept = scope.parameters.count(node.concept, "HAS CONCEPT")
        count = scope.collection.index_options.concepts
        if concept >= count:
            raise node.error("invalid_query", f"Concepts are numbered from 0 to {count - 1}.")
        scope.needs_index = True

        def evaluate(frame: Frame) -> Column:
            if not len(frame):  # An empty collection has no index.
                return Column.of([])
            index = frame.collection.fitted_index
            return Column.of_truth(
                has_concept(index.bags, index.concepts, frame.rows, concept), _TRUE
            )

        return Compiled(node, NUMBER, evaluate)

    def _contains_smarts(self, node: syntax.ContainsSmarts) -> Compiled:
        from cfgdb.formats.molecules import compile_smarts  # RDKit is only for molecules.

        pattern = self._scope.parameters.text(node.pattern, "CONTAINS SMARTS")
        try:
            test = compile_smarts(pattern, self._scope.collection.descriptor.molecules)
        except Error as invalid:
            raise node.pattern.error(invalid.code, invalid.message) from None

        @cache  # Parsing is the cost, so a batch's queries share what has been tested.
        def contains(smiles: str) -> bool:
            self._scope.parameters.control.check()
            return test(smiles)

        smiles = self._field(syntax.Field("smiles"))
        return _apply(node, partial(columns.matches, test=contains), smiles)

    def _aggregate(self, node: syntax.Aggregate) -> Compiled:
        if self._over != "groups":
            message = f"{unparse(node)} can only be among a SELECT's fields or in its ORDER BY."
            raise node.error("invalid_query", message)
        kinds = NUMBER
        if node.argument is not None and node.function in ("min", "max"):
            kinds = Compiler(self._scope).compile(node.argument).kinds
        return Compiled(node, kinds, lambda frame: frame.aggregates[node])

    def _check_comparable(self, left: Compiled, right: Compiled) -> None:
        if not left.kinds or not right.kinds or left.kinds & right.kinds:
            return
        text, number = (left, right) if left.kinds == TEXT else (right, left)
        advice = "Compare text with text, and numbers with numbers."
        if isinstance(number.source, syntax.Constant):
            value = self._scope.parameters.value(number.source)
            advice = f"Did you mean the text {quote_text(str(value))}?"
        elif isinstance(text.source, syntax.Constant):
            advice = "Write a number, without quotes."
        raise right.source.error(
            "type_mismatch",
            f"{unparse(text.source)} is text and {unparse(number.source)} is a number. {advice}",
        )


def like(pattern: str) -> Callable[[str], bool]:
    """SQL's LIKE, minding case. Atomic groups take each piece's first match, so none backtracks."""
    first, *rest = (".".join(map(re.escape, piece.split("_"))) for piece in pattern.split("%"))
    middle = "".join(f"(?>.*?{piece})" for piece in rest[:-1] if piece)
    expression = re.compile(first + (f"{middle}.*{rest[-1]}" if rest else ""), re.DOTALL)
    return lambda text: expression.fullmatch(text) is not None


def _constant(node: syntax.Expression, value: Value) -> Compiled:
    column = Column.of([value])
    return Compiled(node, Kinds(() if value is None else [kind_of(value)]), lambda _: column)


def _of_rows(stored: StoredField, frame: Frame) -> Column:
    return frame.collection.table.column(stored).take(frame.rows)


def _apply(node: syntax.Expression, function: Callable[..., Column], *inputs: Compiled) -> Compiled:
    return Compiled(node, NUMBER, lambda frame: function(*(i.evaluate(frame) for i in inputs)))


def _fold(
    node: syntax.Expression, join: Callable[[Column, Column], Column], terms: list[Compiled]
) -> Compiled:
    return Compiled(node, NUMBER, lambda frame: reduce(join, (t.evaluate(frame) for t in terms)))
