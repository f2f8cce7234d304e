"""What runs on this machine: Postgres, the state folder, a queue and its workers."""
