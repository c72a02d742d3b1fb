"""What a site can set about the server."""

from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network

MEGABYTE = 1 << 20


@dataclass(frozen=True)
class Limits:
    message_bytes: int = 64 * MEGABYTE  # after decompression
    connections: int = 4096  # for each worker
    silence_seconds: float = 30.0
    scan_seconds: float = 20.0

    @property
    def request_seconds(self) -> float:
        """For all of one request to arrive, however steadily it trickles."""
        return 10 * self.silence_seconds

    @property
    def held_bytes(self) -> int:
        """For all the requests that one worker has in hand."""
        return max(512 * MEGABYTE, 2 * self.message_bytes)


@dataclass(frozen=True)
class Settings:
    addresses: tuple[tuple[str, str], ...]  # (door, host:port or a socket's path)
    workers: int = 1
    limits: Limits = field(default_factory=Limits)
    allowed: tuple[IPv4Network | IPv6Network, ...] = ()
    allow_tell: bool = False
    reject_score: float | None = None
    token_file: str | None = None
    user: str | None = None
    group: str | None = None
    socket_group: str | None = None
    socket_mode: int = 0o660
    pid_file: str | None = None
