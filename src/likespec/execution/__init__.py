"""Runs blocks of toys reproducibly: in this process, on local cores or on a cluster. Knows no statistics."""
