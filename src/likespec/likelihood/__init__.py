"""Evaluates a compiled model: prediction, value, derivatives and pseudo-data. Knows no spec.

Inside this package and `inference`, the batch is the last axis of every array, so that NumPy's inner loops
stay long on small models. `Likelihood`'s public methods take and return (batch, n).
"""
