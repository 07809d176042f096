"""Mounts the dashboard on the application."""

from fastapi import FastAPI


def add_dashboard(app: FastAPI) -> None:
    pass
