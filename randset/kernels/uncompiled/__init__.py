"""Kernels run as Python, with the same bits as compiled. Nothing here affects generated code."""
