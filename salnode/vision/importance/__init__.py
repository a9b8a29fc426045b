"""From regions to a path: factors, their combination, and grouping into objects."""
