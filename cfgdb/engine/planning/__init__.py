"""Statements, checked against a view of the data and compiled to trees of operators."""
