"""The parts of `shoal demo`: a made-up stream of orders, and the stage that it plays on."""
