"""The review of visits: from an event log, or else from what the viewer has heard."""
