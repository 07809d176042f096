"""The usage, cost and activity reports."""
