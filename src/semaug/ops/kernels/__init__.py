"""Triton kernels. Each is imported only by the operation that it serves, once `trust` has passed it."""
