"""Turns a spec into the flat arrays that a likelihood evaluates."""
