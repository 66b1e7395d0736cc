"""Minimisers, test statistics, calculators and interval searches. Sees only the likelihood."""
