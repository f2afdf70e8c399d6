"""The recommenders. Each is a config, which imports no JAX, and a `Method` of pure functions."""
