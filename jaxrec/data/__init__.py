"""Feedback on the host: what it holds, what it means, and how it is split."""
