"""The kernels of decoding on a CPU: loops that Numba compiles. Each is imported once `trust` has passed it."""
