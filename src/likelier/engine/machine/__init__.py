"""The interpreter that runs tapes of kernels on each chain's values."""
