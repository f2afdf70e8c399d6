"""Array building blocks in pure JAX: scorers, top-k, sparse products and samplers."""
