"""Rollups: a cache of sums that can prove it is current.

Raw events are the truth. Each minute of them has a stamp, a sum of row hashes that ClickHouse
writes atomically with the rows. A builder reads the stamps first, sums deduplicated rows, and
commits the build with the stamp that it read. A reader uses a build only while that stamp is
still the raw rows' stamp, and reads deduplicated raw rows for everything else. Nothing is
locked, and a missing or stale build costs only time.
"""
