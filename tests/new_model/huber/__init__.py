"""Huber's slope."""
