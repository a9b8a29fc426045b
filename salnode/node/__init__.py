"""The node: `service` runs the `intake`, which fills the `mailbox`, and the `crew` takes turns from it to an `analyst`.

When one core is too little, `balance` moves cameras to analysts in `helper` processes. `tally` counts for the status
and the `metrics`, `control` answers requests, and `preview` makes viewers' pictures.
"""
