"""Files jobs and follows them, on one machine or on a stack."""
