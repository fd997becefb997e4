"""Just enough PNG to test with, independent of the library that the example uses."""

import struct
import zlib

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GRAY, RGB = 0, 2


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def encode(rows, color=GRAY, depth=8, size=None):
    """Each gray level fills all the channels of its pixel. The data is stored uncompressed."""
    repeat = 3 if color == RGB else 1
    data = b"".join(
        b"\0" + b"".join(level.to_bytes(depth // 8, "big") * repeat for level in row)
        for row in rows
    )
    header = struct.pack(">IIBBBBB", *(size or (len(rows[0]), len(rows))), depth, color, 0, 0, 0)
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(data, 0)), (b"IEND", b"")]
    return SIGNATURE + b"".join(chunk(*parts) for parts in chunks)


def predict(kind, left, up, corner):
    paeth = min((left, up, corner), key=lambda value: abs(left + up - corner - value))
    return (0, left, up, (left + up) // 2, paeth)[kind]


def decode_rgb(png):
    """Rows of (red, green, blue), from a file with one data chunk after its header."""
    width, height, depth, color = struct.unpack(">IIBB", png[16:26])
    length, name = struct.unpack(">I4s", png[33:41])
    assert (png[:8], depth, color, name) == (SIGNATURE, 8, RGB, b"IDAT")
    data, pitch = zlib.decompress(png[41 : 41 + length]), 1 + 3 * width
    rows, above = [], [0] * (3 + 3 * width)
    for start in range(0, height * pitch, pitch):
        row = [0, 0, 0]
        for i, byte in enumerate(data[start + 1 : start + pitch]):
            row.append((byte + predict(data[start], row[i], above[i + 3], above[i])) % 256)
        rows.append([tuple(row[i : i + 3]) for i in range(3, len(row), 3)])
        above = row
    return rows
