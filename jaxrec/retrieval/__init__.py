"""Scoring users against items, and finding the best items."""
