"""Keeping what cameras and nodes send.

`recorder` feeds `writer` (one MCAP file), `folder` (a series of them) and `events`.
`reader` reads back through `records`. The event log lies in `segments`; `media` adds clips from a `reel`, and `visits`
reads it.
"""
