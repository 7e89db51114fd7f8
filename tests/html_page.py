"""Reads the data in a page of `--format html` without a browser, and writes it back."""

import base64
import json
import re
import zlib

DATA = re.compile(r'(?<=<script type="text/plain" id="data">)[^<]*')


def unpack(part):
    return json.loads(zlib.decompress(base64.b64decode(part, validate=True)))


class HtmlPage:
    def __init__(self, path):
        self.text = path.read_text()
        first, *self.codes = DATA.search(self.text)[0].split("\n")
        self.model = unpack(first)
        self.rows = self.model["rows"]

    def code(self, build):
        return unpack(self.codes[build["code"]])

    def cells(self, row):
        return dict(zip(self.model["titles"].split("|"), row["cells"], strict=True))

    def save(self, path):
        first = base64.b64encode(zlib.compress(json.dumps(self.model).encode())).decode()
        path.write_text(DATA.sub("\n".join([first, *self.codes]), self.text))


def blocks_of(kind, blocks):
    return [block for block in blocks if block["kind"] == kind]


def sentences(blocks):
    return " ".join(f"{block['label']}: {block['words']}" for block in blocks_of("sentence", blocks))
