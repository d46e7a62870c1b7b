"""Explicit SIMD for numba. `lanes` defines each operation, and `llvm` has its instructions."""
