"""Price books, list prices and repricing."""
