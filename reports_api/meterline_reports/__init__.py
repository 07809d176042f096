"""Reports, issues, exports, budgets, alerts and access, and the HTTP routes that serve them."""
