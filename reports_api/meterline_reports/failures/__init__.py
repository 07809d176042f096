"""Failures, grouped into issues by fingerprint."""
