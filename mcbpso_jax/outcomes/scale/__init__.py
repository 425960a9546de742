"""Shortening a scale: what only scales have, which is points, totals and reliability."""
