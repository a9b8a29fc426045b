"""Messages as bytes, with no sockets. Only `pixels` needs OpenCV."""
