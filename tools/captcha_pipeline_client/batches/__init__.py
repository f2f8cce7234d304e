"""A file of jobs: its plan, its start, and its outcomes."""
