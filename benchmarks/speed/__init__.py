"""Exact search beside fingerprint search and two slower ways to Δ, and how it scales."""
