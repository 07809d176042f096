"""Takes events from the queue to their destination, through outages, forks and exits."""

from meterline.delivery.pipeline import Delivery

__all__ = ["Delivery"]
