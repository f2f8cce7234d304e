"""The job, its states, and the outcomes of its steps. Values only."""
