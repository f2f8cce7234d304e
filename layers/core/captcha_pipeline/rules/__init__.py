"""What may happen to a job, and when. Pure: time and randomness are passed in, and nothing does I/O."""
