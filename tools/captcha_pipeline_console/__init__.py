"""The console: web pages on the application layer."""
