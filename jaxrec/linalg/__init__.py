"""Linear algebra for sparse matrices and tensors."""
