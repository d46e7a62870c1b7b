"""`make chaos`: random faults against workers and three brokers, compared with an unbroken run."""
