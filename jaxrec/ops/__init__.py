"""Algorithms for linear operators that are known only by their products."""
