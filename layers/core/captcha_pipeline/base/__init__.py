"""What knows nothing of jobs: deadlines, secrets, URLs, validation and the log."""
