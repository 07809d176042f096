"""Decodes, validates, prices, fingerprints and writes batches of events."""
