"""Control characters to plant in names, and a terminal that shows whether they came through raw."""

import os
import re
import threading
import tty

CONTROLS = "\x1b[2J\a\b\x7f\x9b\u202e"
RAW = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]")
PLACEHOLDER = "X" * len(CONTROLS.encode())


def on_terminal(cuwhy, *arguments, env, **options):
    """Runs cuwhy on a terminal, and returns all that this is sent."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    sent = bytearray()

    def listen():
        while not sent.endswith(b"\0end"):
            sent.extend(os.read(ours, 65536))

    listener = threading.Thread(target=listen)
    listener.start()
    try:
        cuwhy(*arguments, stdout=theirs, stderr=theirs, env={"NO_COLOR": 1, **env}, **options)
    finally:
        os.write(theirs, b"\0end")
        listener.join()
        os.close(ours)
        os.close(theirs)
    return sent.removesuffix(b"\0end").decode()


def assert_escaped(text):
    assert not RAW.search(text), text
    assert "u202e" in text.lower(), text
