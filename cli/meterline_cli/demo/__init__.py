"""An invented company's agents: their history, and the same agents live."""
