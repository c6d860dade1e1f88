from likelier.engine.kernels.table import draw  # noqa: F401
