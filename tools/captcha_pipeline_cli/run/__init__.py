"""`run`: a file of jobs through the pipeline, on a local database. `send` shares its flags and its reports."""
