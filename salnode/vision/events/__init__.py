"""What happened: visits, zones, and things that come to rest or are taken away."""
