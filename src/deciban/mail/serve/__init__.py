"""The server: three doors to one filter. See docs/mail/server.md.

`supervisor` binds the sockets and forks. Each `worker` runs the doors (`spamd`, `milter`, `http`),
which frame bytes with their `*_protocol` module and call the one `service`.
"""
