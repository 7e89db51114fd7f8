"""Stands in front of nvdisasm in the tests, which would otherwise spend most of their time on its start-up.

A listing is kept under a hash of the options and of the cubin, less the sections that only name paths and dates.
"""

import hashlib
import os
import struct
import sys


def sections(data):
    (table,), (count, names) = struct.unpack_from("<Q", data, 0x28), struct.unpack_from("<HH", data, 0x3C)
    headers = [struct.unpack_from("<IIQQQQ", data, table + 64 * index) for index in range(count)]
    for name, kind, _, _, offset, size in headers:
        title = data[headers[names][4] + name :].split(b"\0", 1)[0]
        if b"debug" not in title and not title.startswith(b".note"):
            yield title, size, b"" if kind == 8 else data[offset : offset + size]


def key_of(argument):
    if not os.path.isfile(argument):
        return argument
    with open(argument, "rb") as file:
        data = file.read()
    try:
        return data[0x30:0x34], list(sections(data))
    except (struct.error, IndexError):
        return data


def main(real, cache, *arguments):
    key = repr((os.path.realpath(real), os.path.getmtime(real), [key_of(argument) for argument in arguments]))
    path = os.path.join(cache, hashlib.sha256(key.encode()).hexdigest())
    if not os.path.exists(path):
        import subprocess

        done = subprocess.run([real, *arguments], capture_output=True)
        if done.returncode:
            sys.stderr.buffer.write(done.stderr)
            return done.returncode
        os.makedirs(cache, exist_ok=True)
        with open(f"{path}.{os.getpid()}", "wb") as file:
            file.write(done.stdout)
        os.replace(file.name, path)
    with open(path, "rb") as file:
        sys.stdout.buffer.write(file.read())
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
