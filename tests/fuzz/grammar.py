"""Random CFQL that mostly makes sense. `<name>` is a rule, and `[…]` is there one time in three."""

import re

from cfgdb.engine.fields import GRAPH_DETAILS, HIT_DETAILS

_SEARCH = "[WHERE <test>] [WITHIN <amount>] [USING <mode>] [LIMIT <count>]"
_PAIRING = "[IN <collection>] [ON <stored> [BY <amount>]] [WHERE <test>] [WITHIN <amount>]"
_EXPLAINED = ["prediction", "probability", "subgraph", "cause", "node_scores", "edge_scores"]

RULES = {
    "statement": ["<command>"] * 8 + ["PLAN <command>", "PROFILE <command>"],
    "command": ["<read>"] * 9 + ["<write>"] * 3 + ["<other>"] * 2,
    "read": [
        "<counterfactual> [RETURN <hit> [, <hit>]]",
        f"SIMILAR TO <graph> [IN <collection>] {_SEARCH} [RETURN <hit> [, <hit>]]",
        f"COUNTERFACTUAL PAIRS {_PAIRING} LIMIT <few> [RETURN <hit> [, <hit>]]",
        f"COUNTERFACTUAL RULES {_PAIRING} [LIMIT <count>]",
        "EXPLAIN <graph> [IN <collection>] [RETURN <explained> [, <explained>]]",
        "EXPLAIN <counterfactual> [RETURN <explained> [, <hit>]]",
        "SELECT <output> [, <output>] FROM <collection> [WHERE <test>] [<order>] [<page>]",
        "SELECT <aggregate> [, <aggregate>] FROM <collection> [WHERE <test>] [<order>]",
        "SELECT <term> AS x, <aggregate> FROM <collection> GROUP BY <key> [<order>] [<page>]",
    ],
    "write": [
        "INSERT INTO <collection> <graphs>",
        "UPSERT INTO <collection> <graphs>",
        "UPDATE <collection> SET <stored> = <term> [, <stored> = <term>] [WHERE <test>]",
        "UPDATE <collection> FROM $rows",
        "DELETE FROM <collection> WHERE <test>",
    ],
    "other": [
        "CREATE COLLECTION [IF NOT EXISTS] <collection> [WITH (<molecule_option> = <flag>)]",
        "DROP COLLECTION [IF EXISTS] <spare>",
        "CREATE INDEX ON <collection> WITH (epochs = 1 [, <index_option>] [, <index_option>])",
        "TRAIN EXPLAINER ON <collection> [WHERE <test>] WITH (epochs = 1, <explainer_option>)",
        "SHOW COLLECTIONS",
        "SHOW INDEX ON <collection>",
        "SHOW CONCEPTS ON <collection>",
        "SHOW EXPLAINER ON <collection>",
        "SHOW JOBS",
        "CANCEL JOB <constant>",
    ],
    "counterfactual": [
        f"COUNTERFACTUAL OF <graph> [IN <collection>] [ON <stored> [BY <amount>]] {_SEARCH}"
    ],
    "collection": ["c"] * 6 + ["<spare>"],
    "spare": ["d", "d", "d", "`é /`", f"`{'x' * 600}`"],
    "graph": ["GRAPH 'g1'", "GRAPH 'm2'", "SMILES $smiles", "$ids", "<graphs>", "GRAPH <constant>"],
    "graphs": ["$graph", "$graph", "$batch", "$batch", "$odd"],
    "mode": ["exact", "funnel", "scan"],
    "few": ["0", "1", "3"],
    "count": ["<few>", "<few>", "<few>", "<number>"],
    "amount": ["0", "0.5", "3", "<number>"],
    "flag": ["true", "false", "true", "<constant>"],
    "number": ["0", "1", "-1", "2.5", "1e308", "1e-320", "9223372036854775807", "$number"],
    "text": ["''", "'g1'", "'g%'", "'%_%'", "'\\'", "'it''s'", "$text"],
    "constant": ["<number>", "<text>", "true", "NULL", "$odd"],
    "stored": ["label", "label", "score", "score", "mixed", "name", "properties.id", "<field>"],
    "field": ["id", "label", "smiles", "node_count", "mixed", "name", "query.label", "distance"],
    "sum": ["<number>", "score", "label", "edge_count", "mixed", "<operation>", "<operation>"],
    "operation": ["<sum> <sign> <sum>", "(<sum> <sign> <term>)", "- <sum>", "abs(<sum>)"],
    "sign": ["+", "-", "*", "/", "%"],
    "term": ["<sum>", "<sum>", "<field>", "<field>", "<constant>", "(<test>)"],
    "comparator": ["=", "!=", "< ", "<=", ">", ">="],
    "test": [
        "<sum> <comparator> <sum>",
        "<sum> <comparator> query.score",
        "<term> <comparator> <term>",
        "<sum> [NOT] BETWEEN <sum> AND <sum>",
        "<term> [NOT] IN (<term> [, <constant>])",
        "<field> [NOT] IN $values",
        "<field> [NOT] LIKE <text>",
        "<term> IS [NOT] NULL",
        "HAS CONCEPT <count>",
        "CONTAINS SMARTS $smiles",
        "NOT <test>",
        "(<test> AND <test>)",
        "<test> OR <test>",
        "<term>",
    ],
    "detail": list(GRAPH_DETAILS),
    "output": ["*", "<term> [AS x]", "<term>", "<detail>"],
    "hit": ["<output>"] * 6 + ["distance * <sum>", *HIT_DETAILS],
    "explained": [*_EXPLAINED, "evidence", "fidelity", "picture", "<output>"],
    "aggregate": ["count(*)", "<function>(<term>)", "<function>(<sum>) <sign> <aggregate>"],
    "function": ["count", "sum", "avg", "min", "max"],
    "key": ["x", "1", "1", "<term>", "x, <field>"],
    "order": ["ORDER BY <key> [DESC] [, <term>]", "ORDER BY <aggregate>"],
    "page": ["LIMIT <count> [OFFSET <count>]"],
    "molecule_option": ["strip_salts", "stereochemistry", "explicit_hydrogens"],
    "index_option": [
        "encoder = gcn",
        "concepts = <count>",
        "seed = <count>",
        "penalties = fitted",
        "node_substitute = <amount>",
        "node_delete = <amount>",
        "factor_insert = <amount>",
    ],
    "explainer_option": [
        "size = <count>",
        "size = 2, target = <stored>",
        "size = 2, encoder = gcn",
        "size = 2, retriever = <flag>, causal = <flag>",
        "size = 2, contrastive = <amount>",
    ],
}


def statement(random):
    return _expanded(random, "<statement>")


def _expanded(random, text):
    while "[" in text:
        text = re.sub(r"\[([^][]*)\]", lambda part: part[1] * (random.random() < 1 / 3), text)
    return re.sub(r"<(\w+)>", lambda rule: _expanded(random, random.choice(RULES[rule[1]])), text)
