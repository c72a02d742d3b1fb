"""A DNS server on loopback that answers from a table."""

import socket
import threading

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset

SILENT, FAILS = "silent", "fails"


class DnsServer:
    """`zone` maps a name to {type: [record]}, or to SILENT or FAILS."""

    def __init__(self, zone):
        self.zone, self.asked = zone, []
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._socket.sendto(b"", self._socket.getsockname())
        self._thread.join()
        self._socket.close()

    def _serve(self):
        while (received := self._socket.recvfrom(4096))[0]:
            query = dns.message.from_wire(received[0])
            (question,) = query.question
            name, kind = str(question.name)[:-1], dns.rdatatype.to_text(question.rdtype)
            self.asked.append(name)
            entry, reply = self.zone.get(name), dns.message.make_response(query)
            if entry in (None, FAILS):
                reply.set_rcode(dns.rcode.SERVFAIL if entry else dns.rcode.NXDOMAIN)
            elif entry == SILENT:
                continue
            elif records := entry.get(kind):
                texts = [_quoted(text) for text in records] if kind == "TXT" else records
                reply.answer.append(dns.rrset.from_text(question.name, 300, "IN", kind, *texts))
            self._socket.sendto(reply.to_wire(), received[1])


def _quoted(text):
    return " ".join(f'"{text[start : start + 200]}"' for start in range(0, len(text), 200))
