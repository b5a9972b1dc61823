"""Array functions: they allocate, call the kernels in chunks and raise the errors."""
