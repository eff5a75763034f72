"""Everything on disk, in one LMDB environment. docs/architecture.md gives the format."""
