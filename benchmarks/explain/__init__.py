"""The tables of the RC-GNN paper, for EXPLAIN and its baselines."""
