"""Routes for alerts and their destinations."""

from fastapi import APIRouter

router = APIRouter()
