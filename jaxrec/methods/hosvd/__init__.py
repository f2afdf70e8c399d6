"""HOSVD of the tensor of users x levels x items."""
