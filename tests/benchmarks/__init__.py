"""shoal beside its peers, per CPU-second. See docs/performance.md."""
