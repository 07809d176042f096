"""Monthly statements for chargeback, and the closing that freezes one."""
