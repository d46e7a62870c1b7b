"""`make chaos`: random faults against several workers, compared with an unbroken run."""
