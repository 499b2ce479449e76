"""The few primitives that exist twice: in NumPy, which defines them, and as OpenCL kernels."""
