"""Fuzzing of everything that reads bytes from outside: records, files, state and checkpoints."""
