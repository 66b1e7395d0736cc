"""Finds the minimum of a batch of fits, and its curvature."""
