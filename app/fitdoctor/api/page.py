"""The page for people, at the root."""

from fastapi import APIRouter

router = APIRouter(include_in_schema=False)
