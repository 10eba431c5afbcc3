"""Tests of the course's commands."""
