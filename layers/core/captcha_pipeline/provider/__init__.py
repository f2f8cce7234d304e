"""The solving service: single calls, what their replies mean, and one whole solve."""
