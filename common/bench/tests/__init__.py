"""Tests of the benchmark tools. Run them from common/bench."""
