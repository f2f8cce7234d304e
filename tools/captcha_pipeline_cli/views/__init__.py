"""The operator's commands, for a deployed stack or a database here."""
