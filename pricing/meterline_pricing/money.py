"""Money is a whole number of picodollars (1e-12 USD), so that sums are exact in any order."""

from decimal import Decimal
from fractions import Fraction

PICO = 10**12


def picodollars(amount: str | Decimal | Fraction) -> int:
    """An amount of dollars, rounded half up to the picodollar."""
    exact = Fraction(amount) * PICO
    return divide(exact.numerator, exact.denominator)


def divide(numerator: int, denominator: int) -> int:
    """The quotient, rounded half up."""
    return (2 * numerator + denominator) // (2 * denominator)


def dollars(amount: int) -> str:
    """Picodollars as a plain decimal string, with no exponent and no trailing zeros."""
    whole, fraction = divmod(abs(amount), PICO)
    return f"{'-' * (amount < 0)}{whole}.{fraction:012}".rstrip("0").rstrip(".")


def plain(number: Decimal) -> str:
    """Any decimal, written as `dollars` writes money."""
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
