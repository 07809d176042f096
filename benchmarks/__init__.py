"""Times each feature through its interface, beside a baseline from the same run."""
