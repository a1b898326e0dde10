"""Secrets in each spelling that programs use, and a search for them that unpacks every file."""

import base64
import gzip
import io
import re
import string
import zipfile
import zlib

import pyarrow as pa
import pyarrow.parquet as pq

# Each is a piece of a command. `@@` stands for the secret.
ARGUMENTS = [
    ["--hf-token", "@@"],
    ["--api-key", "@@"],
    ["--hfToken=@@"],
    ["-password", "@@"],
    ["--wandb_key", "@@"],
    ["--client-secret=@@"],
    ["-DAPI_KEY=@@"],
    ["model.hub.access_token=@@"],
    ["AWS_SECRET_ACCESS_KEY=@@"],
    ["--data", "https://bucket.example.test/a.tar?X-Amz-Signature=@@&part=2"],
    ["https://store.example.test/a?sv=2024&sig=@@"],
    ["--db=postgresql://me:@@@db.example.test/runs"],
    ["-H", "Authorization: Bearer @@"],
    ["-u", "me:@@"],
    ["--jwt", "@@"],
    ["--session-id", "@@"],
    ["--api-tokens=@@"],
    ["-c", "https://conda.example.test/t/@@/channel"],
    ["--config", '{"lr": 0.1, "token": "@@"}'],
    ["-c", "HF_TOKEN=@@ python a.py"],
    ["-c", "serve --port 80 --api-key '@@' && sleep 1"],
    ["-c", "wandb login @@; train"],
]
LINES = [
    "Namespace(lr=0.1, api_key='@@', steps=3)",
    '{"token": "@@"}',
    '{"body": "{\\"accessToken\\": \\"@@\\"}"}',
    "{'api_key': ['@@'], 'port': 8000}",
    "api_keys=['***', '@@']",
    "Authorization: Bearer @@",
    "authorization: Basic @@",
    "x-api-key: @@",
    "HF_TOKEN=@@",
    "export DB_PASS='@@'",
    "  hub_token ........ @@",
    "password = @@",
    "Server=db;Password=@@;Port=1",
    "Command '['serve', '--hf-token', '@@']' returned non-zero exit status 1.",
    "os.environ['OPENAI_API_KEY'] = '@@'",
    "GET /a?next=b%3Ftoken%3D@@%26c",
    "sending Bearer @@ to the hub",
    "\x1b[33mapi_key\x1b[0m=\x1b[32m'@@'\x1b[0m",
    "│ hub_token    │ @@ │",
    "Incorrect API key provided: @@.",
    "<password>@@</password>",
    '{"name": "HF_TOKEN", "value": "@@"}',
    "    api_key: str = '@@'",
]
# These need no name.
SHAPES = ["hf_@@", "sk-proj-@@", "ghp_@@", "glpat-@@", "eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.@@"]


def new_secret(random):
    return "".join(random.choices(string.ascii_letters + string.digits, k=24))


def planted(random, spellings):
    """The texts, each with a secret of its own, and those secrets."""
    secrets = [new_secret(random) for _ in spellings]
    texts = [
        text.replace("@@", secret, 1)
        for spelling, secret in zip(spellings, secrets, strict=True)
        for text in ([spelling] if isinstance(spelling, str) else spelling)
    ]
    return texts, secrets


def unpacked(content):
    """Compression would hide a text from a search of the bytes."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return b"".join(unpacked(archive.read(name)) for name in archive.namelist())
    if content.startswith(b"\x1f\x8b"):
        return unpacked(gzip.decompress(content))
    if content.startswith(b"PAR1"):
        columns = pq.read_table(pa.BufferReader(content), use_threads=False).columns
        chunks = (getattr(c, "dictionary", c) for column in columns for c in column.chunks)
        return content + repr([chunk.to_pylist() for chunk in chunks]).encode()
    timelines = re.findall(rb'"bytes":"([\w+/=]+)"', content)
    return content + b"".join(zlib.decompress(base64.b64decode(one)) for one in timelines)


def holders(folder, *texts):
    """The files that hold any of the texts, with the first of these."""
    found = {}
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        content = unpacked(path.read_bytes()) + bytes(path)
        if held := [text for text in texts if text.encode() in content]:
            found[str(path.relative_to(folder))] = held[0]
    return found
