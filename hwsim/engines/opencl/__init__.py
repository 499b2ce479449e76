"""The primitives as OpenCL kernels, and the runtime that builds and launches them."""
