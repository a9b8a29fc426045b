"""Telling other systems of visits: `service` turns events into `alerts` and `occupancy`, for `mqtt` and `webhook`."""
