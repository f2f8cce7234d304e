"""The console: web pages over the application layer, served on loopback."""
