"""What recipes return."""
