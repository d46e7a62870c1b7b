"""One view from the pools of many clusterers. Start at `merger`."""
