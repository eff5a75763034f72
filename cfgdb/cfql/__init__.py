"""CFQL, from text to a typed syntax tree and back. Nothing here knows about data.

Text is cut up in `lexer`, matched against `grammar.lark` in `parser`, and turned into the nodes of
`syntax` in `builder`. `diagnosis` explains a failed match, and `printer` goes the other way.
"""

from cfgdb.cfql.kinds import only_reads
from cfgdb.cfql.lexer import is_complete, split
from cfgdb.cfql.parser import parse
from cfgdb.cfql.printer import quote_name, quote_text, unparse
from cfgdb.cfql.traversal import children, walk

__all__ = [
    "children",
    "is_complete",
    "only_reads",
    "parse",
    "quote_name",
    "quote_text",
    "split",
    "unparse",
    "walk",
]
