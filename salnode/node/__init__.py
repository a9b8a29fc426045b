"""The node: `service` receives frames into the `mailbox`, and workers take turns from it to the `analyst`.

`tally` counts for the status, `control` answers requests, and `preview` makes the picture for viewers.
"""
