"""Recommendations from comparisons, dislikes, reviews and emoji, in functional JAX."""
