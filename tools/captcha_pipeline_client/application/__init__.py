"""The client that an application uses: it sends jobs, and reads how they ended."""
