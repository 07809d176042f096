"""The pages. Each checks the same scopes, and runs the same reports, as the API."""
