"""Bytes to text, with a wrong or unknown label noted as damage."""


def decode(data: bytes, label: str, damage: set[str]) -> str:
    label = label.lower()
    try:
        return (
            data.decode({"gb2312": "gb18030", "gbk": "gb18030"}.get(label, label or "utf-8"))
            .encode()
            .decode()
        )
    except LookupError:
        damage.add("CHARSET_UNKNOWN")
    except ValueError:
        damage.add("CHARSET_WRONG")
    return data.decode("cp1252", "replace")
