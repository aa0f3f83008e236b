"""Tensor operations, each with its forms for a CPU and a GPU, and the choice of device."""
