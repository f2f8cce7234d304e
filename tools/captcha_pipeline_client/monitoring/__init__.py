"""What the person on call asks of a pipeline, wherever it runs: its status, a diagnosis, and its checks."""
