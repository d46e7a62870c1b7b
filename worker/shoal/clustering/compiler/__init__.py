"""How the core uses numba. Nothing here knows of clusters."""
