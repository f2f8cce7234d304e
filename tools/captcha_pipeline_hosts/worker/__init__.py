"""The long-running worker: a host, and one adapter a transport."""
