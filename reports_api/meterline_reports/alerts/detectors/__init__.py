"""Each detector looks at all projects in one query, and closer only at those that stand out."""
