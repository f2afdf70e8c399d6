"""The recommenders. Each is a config, which imports no JAX, and a module of pure functions."""
