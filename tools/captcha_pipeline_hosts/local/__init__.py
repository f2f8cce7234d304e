"""What runs on this machine: Postgres, the state folder, and the threads that take jobs in and run them."""
