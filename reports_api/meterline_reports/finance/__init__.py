"""Prices, repricing, exports, statements, budgets and savings."""
