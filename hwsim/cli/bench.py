def command() -> None:
    """Time the kernels against NumPy and SciPy."""
    from hwsim import bench

    bench.run()
