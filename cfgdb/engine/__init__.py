"""Syntax tree → plan → operators, behind the one `Database` that every front end calls."""
