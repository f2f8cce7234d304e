"""What hosts the pipeline outside Lambda: a local Postgres, the state folder, and the workers."""
