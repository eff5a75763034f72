"""One database on many machines. docs/shards.md says what it promises, and how it works.

On the server, `coordinator` plans with the ordinary planner, `planning` puts `operators` into the
plan, and `ledger` commits writes. They reach the shards through `cluster`. On each node, `shard`
holds a store, and runs `reads` and `changes` on it. Only `on_ray` imports Ray.
"""
