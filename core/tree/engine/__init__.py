"""The numba kernels: cells, and the walks over them."""
