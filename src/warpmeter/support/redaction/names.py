"""Whether a name says that its value is a secret. `--hf-token` does, and `--eos-token` does not."""

import re
from functools import lru_cache

# One of these is in every name that `is_secret` accepts.
KEYWORDS = (
    "token(?!iz)|secret|pass(?!e[sd])|pw|jwt|key|auth|cred|sig(?!m|nal)|cookie|bearer|login"
    "|pat(?![a-z])"
)

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z\d])(?=[A-Z])")
# Whatever is given under these names is a secret.
_SURE = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|^pwd|authorization|cookie|(?:amz|goog)_signature"
    r"|(?:api|access|secret|private|account|app|client|master|license|auth|encryption|signing"
    r"|subscription|wandb|openai|anthropic|hf|ngc|aws)_?key(?:_id|s)?"
    r"|(?:db|sql|pg|redis|user|admin|root|smtp|proxy|ftp|ssh|auth)_(?:pass|pwd)"
    r")(?:_?\d+|_value)?$"
)
# Under these, only a value that does not read as words is one: `--sort-key input_ids` stays.
_DOUBTFUL = re.compile(
    r"(?:^|_)(?:token|secrets?|pass(?:word|wd|code)?|pwd?|o?auth|creds|credentials?|(?:api)?key"
    r"|sig|signature|bearer|pat|jwt|(?:api|access|hf)_tokens)(?:$|_)"
)
# A language model's tokens, and switches. These names are only doubtful.
_ORDINARY = re.compile(
    r"(?:^|_)(?:[be]os|eo[dt]|pad|padding|unk|sep|cls|mask|stop|start|end|special|per|max|min|num?"
    r"|first|last|next|new|image|video|audio|placeholder|initializer|blank|prefix|suffix|inter"
    r"|sampled?|draft|current|prev|generated|predicted|unexpected|ms|s|think|lang|class"
    r"|instance|trigger)_token$|^(?:no|ask|prompt)_"
)
# What stands where a secret could, and is none: a switch, a variable, or what was hidden before.
_NO_VALUE = re.compile(
    r"(?i:true|false|none|null|nil|yes|no|on|off|auto)|\*+(?:[\da-f]{4})?(?:/.*)?||<.*>|\$\(.*|`.*"
    r"|\$[A-Z_][A-Z_\d]*|\$?\{+ ?[\w.:-]+ ?\}*|%s|\.\.\."
)
# A model's token as a program prints it: `12`, `3.5ms`, `7/attention` or `tensor([7])`.
_COUNTED = re.compile(r"-?\d{1,7}(?:\.\d+)?(?:e[-+]?\d+)?[a-z%]{0,3}(?:/.*)?|[\w.]*[(\[].*")
_PATH = re.compile(r"(?:~|\.{0,2})/[\w./@-]*")
_FILE = re.compile(r"[\w./-]+\.[a-z][a-z\d]{1,4}")
# A word with its numbers, or a number format such as `e4m3fn` and `W4A16`.
_PIECE = re.compile(
    r"(?:[A-Z]{1,12}|[a-z]{0,20}(?:[A-Z][a-z]{2,14}){0,4})\d{0,4}(?:x\d+)*[a-zA-Z]{0,2}"
    r"|(?i:e\dm\d(?:fn)?(?:uz)?|w\d+a\d+(?:g\d+)?)"
)
_NO_WORD = re.compile(r"[\w-]{15,}|(?=.*\d)(?=.*[A-Za-z])[\w-]{7,}")
_SHORTEST_RANDOM = 8


def is_secret(name: str, value: str, *, switch: bool = False) -> bool:
    """`switch` says that the name may take no value, so that `value` may be another argument."""
    words = _words(name)
    if _NO_VALUE.fullmatch(value) or (words in ("pwd", "oldpwd") and value.startswith("/")):
        return False
    is_ordinary = _ORDINARY.search(words) or (switch and words.startswith(("use_", "with_")))
    if _SURE.search(words) and not is_ordinary:
        return not (words.endswith("token") and _COUNTED.fullmatch(value))
    return _DOUBTFUL.search(words) is not None and looks_random(value)


@lru_cache(maxsize=1024)
def is_secret_variable(name: str, value: str) -> bool:
    """Few variables hold data, so a name that ends like a secret's is enough."""
    by_ending = _words(name).endswith(("_key", "_pass", "_pwd")) and not _PATH.fullmatch(value)
    return is_secret("secret" if by_ending else name, value)


def looks_random(value: str) -> bool:
    """No path, no address, and no words and numbers such as `resnet50` or `layers.3.q_proj`."""
    if len(value) < _SHORTEST_RANDOM or _PATH.fullmatch(value) or "://" in value:
        return False
    return not (_FILE.fullmatch(value) or all(map(_PIECE.fullmatch, re.split(r"[\W_]", value))))


def is_no_word(value: str) -> bool:
    """Enough beside a name that is sure: `hunter22`, but not `expected` or `args.token`."""
    return looks_random(value) or _NO_WORD.fullmatch(value) is not None


@lru_cache(maxsize=1024)
def _words(name: str) -> str:
    return _WORD_BREAK.sub("_", name).strip("_").lower()
