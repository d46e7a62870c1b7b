"""The parts of `shoal demo`: a made-up stream of orders, and the code that runs it."""
