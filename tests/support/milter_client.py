"""The mail server's side of the milter protocol."""

import re
import struct

EVERYTHING = 0x1FFFFF
_NO_REPLY = {b"C": 0x1000, b"H": 0x2000, b"M": 0x4000, b"R": 0x8000, b"T": 0x10000}
_NO_REPLY |= {b"L": 0x80, b"N": 0x40000, b"B": 0x80000}
_NOT_SENT = {b"C": 1, b"H": 2, b"M": 4, b"R": 8, b"B": 0x10, b"L": 0x20, b"N": 0x40, b"T": 0x200}


def packet(command, data=b""):
    return struct.pack("!I", len(data) + 1) + command + data


def options(version=6, offered=EVERYTHING):
    return packet(b"O", struct.pack("!III", version, 0x1FF, offered))


def greeting(address="203.0.113.9", helo="mail.example.org"):
    return [(b"C", b"client\x004\x12\x34%b\0" % address.encode()), (b"H", helo.encode() + b"\0")]


def steps(raw, sender="ann@example.org", recipients=("bo@example.net",), leading_space=True):
    """One message's commands, up to but not including its end."""
    header, _, body = raw.replace(b"\r\n", b"\n").partition(b"\n\n")
    body = body.replace(b"\n", b"\r\n")
    fields = re.findall(rb"(?m)^([!-9;-~]+):(.*(?:\n[ \t].*)*)", header.replace(b"\0", b""))
    return [
        (b"M", f"<{sender}>\0SIZE=1\0".encode()),
        *((b"R", f"<{recipient}>\0".encode()) for recipient in recipients),
        (b"T", b""),
        *((b"L", b"%b\0%b\0" % (n, v if leading_space else v.lstrip(b" "))) for n, v in fields),
        (b"N", b""),
        *((b"B", body[start : start + 65535]) for start in range(0, len(body), 65535)),
    ]


def rounds(commands, flags):
    """The bytes to send before each reply. The last may have no reply: it is then pending."""
    found = [bytearray()]
    for command, data in commands:
        if not flags & _NOT_SENT.get(command, 0):
            found[-1] += packet(command, data)
            if command not in b"DAKQ" and not flags & _NO_REPLY.get(command, 0):
                found.append(bytearray())
    return found


class Milter:
    def __init__(self, connection, version=6, offered=EVERYTHING, **client):
        self.connection, self._stream = connection, connection.makefile("rb")
        connection.sendall(options(version, offered))
        self.version, _, self.flags = struct.unpack("!III", self.receive()[1][:12])
        self.send(greeting(**client))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stream.close()
        self.connection.close()

    def receive(self):
        if not (length := self._stream.read(4)):
            raise ConnectionError("the milter closed the connection")
        data = self._stream.read(struct.unpack("!I", length)[0])
        return data[:1], data[1:]

    def send(self, commands):
        *answered, pending = rounds(commands, self.flags)
        for data in answered:
            self.connection.sendall(data)
            assert self.receive() == (b"c", b"")
        self.connection.sendall(pending)

    def begin(self, raw, **envelope):
        self.send(steps(raw, leading_space=self.flags & 0x100000, **envelope))

    def end(self):
        """The edits, and last the decision."""
        self.connection.sendall(packet(b"E"))
        replies = [self.receive()]
        while replies[-1][0] in b"ihmp":
            replies.append(self.receive())
        return replies

    def scan(self, raw, **envelope):
        self.begin(raw, **envelope)
        return self.end()


def added(replies):
    fields = (data[4:] if code == b"i" else data for code, data in replies if code in b"ih")
    return {name.decode(): value.decode() for name, value, _ in (f.split(b"\0") for f in fields)}
