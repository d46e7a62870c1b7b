"""Programs that run in the peers' environment, which has no shoal. Each prints JSON."""
