"""Feedback on the host: reading, splitting, filtering and data sets."""
