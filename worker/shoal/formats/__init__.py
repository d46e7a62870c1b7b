"""Bytes to vectors, files to vectors, results to bytes."""
