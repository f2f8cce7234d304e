"""One HTTP exchange at a time, for the targets and the provider."""
