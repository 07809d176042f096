"""Record the usage, activity and failures of LLM agents."""
