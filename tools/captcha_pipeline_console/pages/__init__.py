"""One module for each part of the console. A view parses its request, calls the application layer, and renders."""
