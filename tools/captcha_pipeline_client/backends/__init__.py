"""Where an operation is carried out: on a database here, or on a deployed stack."""
