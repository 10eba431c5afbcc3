"""Tests of the tools that make the book. Run them from common/book."""
