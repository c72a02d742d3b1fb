"""What can be wrong with a message's encoding or structure. The names become hit names."""

DESCRIPTIONS: dict[str, str] = {
    "BASE64_BROKEN": "A base64 part is cut short or holds characters that are not base64",
    "BOUNDARY_MISSING": "A multipart declares no boundary, or one that never appears",
    "BOUNDARY_UNCLOSED": "A multipart ends without its closing boundary",
    "CHARSET_MISSING": "Text that is neither ASCII nor UTF-8 declares no character set",
    "CHARSET_UNKNOWN": "A declared character set does not exist",
    "CHARSET_WRONG": "Text is not in the character set that it declares",
    "CONTENT_TYPE_MALFORMED": "A Content-Type is not of the form type/subtype",
    "ENCODED_WORD_BROKEN": "An encoded word in a header is not valid base64",
    "HEADER_8BIT": "A header holds raw 8-bit text that is not UTF-8",
    "HEADER_MALFORMED": "A line among the headers is not a header",
    "LIMIT_REACHED": "The message is so large or so nested that only part of it was read",
    "TRANSFER_ENCODING_UNKNOWN": "A declared transfer encoding does not exist",
}
