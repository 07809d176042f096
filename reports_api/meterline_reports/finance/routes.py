"""Every finance route."""

from fastapi import APIRouter

router = APIRouter()
