"""A model against held-out feedback."""
