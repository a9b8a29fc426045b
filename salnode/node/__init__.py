"""The node: `service` runs the `intake`, which fills the `mailbox`, and workers take turns from it to the `analyst`.

`tally` counts for the status and the `metrics`, `control` answers requests, and `preview` makes viewers' pictures.
"""
