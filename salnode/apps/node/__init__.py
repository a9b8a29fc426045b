"""The node. `service` runs the `receiver`, which fills the `mailbox`; the `pool` passes each frame to a `processor`.

When one core is too little, `balance` moves cameras to a `worker_process`. `counters` feed the status and the
`metrics`, `control` answers requests, and `preview` makes viewers' pictures. `names` keeps senders apart,
`clock` judges their stamps, and the `journal` numbers and keeps events.
"""
