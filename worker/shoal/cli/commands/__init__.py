"""One file per subcommand. Heavy imports stay inside the function, so `--help` is quick."""
