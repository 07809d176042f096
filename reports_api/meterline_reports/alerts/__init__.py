"""Tells people when something needs them.

A detector turns what is stored into signals, as often as they hold. `incidents` decides which
signals are news, `raising` queues an alert about each, and `sending` delivers the queue.
"""
