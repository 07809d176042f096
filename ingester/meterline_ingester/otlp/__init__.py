"""OTLP/HTTP traces as usage and failures.

A request is decoded (`encodings`) to allowlisted facts (`attributes`), which become events
(`calls`, `failures`). Its spans join the rest of their traces (`lineage`, `traces`), and the
events go down the ingester's one path. `late_agents` revises those whose agent came later.
"""
