"""Budgets: what may be spent in a month or a day, and how much of it has been."""
