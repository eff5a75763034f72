"""The nodes that a plan gains when its collection is sharded."""
