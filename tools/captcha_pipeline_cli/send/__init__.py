"""`send`: a file of jobs to a stack's queue."""
