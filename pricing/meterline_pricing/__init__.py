"""Price books and rate cards. Nothing here does I/O."""
