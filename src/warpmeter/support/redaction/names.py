"""Whether a name says that its value is a secret. `--hf-token` does, and `--eos-token` does not."""

import re
from functools import lru_cache

# One of these is in every name that `is_secret` accepts.
KEYWORDS = (
    "token(?!iz)|secret|pass(?!e[sd])|pw|jwt|key|auth|cred|sig(?!m|nal)|cookie|bearer|login"
    "|session|pat(?![a-z])"
)

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z\d])(?=[A-Z])")
# Whatever is given under these names is a secret.
_SURE = re.compile(
    r"(?:token|secret|passw(?:or)?ds?|passphrase|^pwd|authorization|cookie|(?:amz|goog)_signature"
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
    r"|\$[A-Z_][A-Z_\d]*|\$?\{+ ?[\w.:-]+ ?\}*|%s|\.\.\.|[\[(]"
)
# A model's token as a program prints it: `12`, `3.5ms`, `7/attention` or `tensor([7])`.
_COUNTED = re.compile(r"-?\d{1,7}(?:\.\d+)?(?:e[-+]?\d+)?[a-z%]{0,3}(?:/.*)?|[\w.]*[(\[].*")
# A number this long is a secret in an option or a variable. So is one after such a name anywhere.
_PIN = re.compile(r"\d{4,}")
_ISSUED = re.compile(r"(?:^|_)(?:api|access|auth|hf|hub|bearer|refresh|secret|session)_?token$")
# A session's id lets its holder in, unless it is only a label or a count.
_SESSION, _CODE = re.compile(r"session_?id$"), re.compile(r"(?=.*[\dA-Z]).{6,}")
_PATH = re.compile(r"(?:~|\.{0,2})/[\w./@-]*")
_FILE = re.compile(r"[\w./-]+\.[a-z][a-z\d]{1,4}")
# A word with its numbers, or a number format such as `e4m3fn` and `W4A16`.
_PIECE = re.compile(
    r"(?:[A-Z]{1,12}|[a-z]{0,20}(?:[A-Z][a-z]{2,14}){0,4})\d{0,4}(?:x\d+)*[a-zA-Z]{0,2}"
    r"|(?i:e\dm\d(?:fn)?(?:uz)?|w\d+a\d+(?:g\d+)?)"
)
_NO_WORD = re.compile(r"[\w-]{15,}|(?=.*\d)(?=.*[A-Za-z])[\w-]{7,}")
_SHORTEST_RANDOM = 8
_SYLLABLES = re.compile(r"[A-Z]?[a-z]{2,}")
_SPOKEN = re.compile(r"(?i)(?=.*[aeiouy])(?!.*(?:[^aeiouy]{5}|q[^uw])).*")
# A name has at least this share in such words, of this mean length, with this share of vowels.
_IN_WORDS, _MEAN_WORD, _VOWELS = 0.65, 4, 0.25


def is_secret(name: str, value: str, *, switch: bool = False) -> bool:
    """`switch` says that the name may take no value, so that `value` may be another argument."""
    words = _words(name)
    if _NO_VALUE.fullmatch(value) or (words in ("pwd", "oldpwd") and value.startswith("/")):
        return False
    is_ordinary = _ORDINARY.search(words) or (switch and words.startswith(("use_", "with_")))
    is_given = name.startswith("-") or name.isupper() or _ISSUED.search(words)
    is_pin = bool(is_given and _PIN.fullmatch(value))
    if _SESSION.search(words):
        return is_pin or is_no_word(value) or bool(is_given and _CODE.fullmatch(value))
    if _SURE.search(words) and not is_ordinary:
        return is_pin or not (words.endswith("token") and _COUNTED.fullmatch(value))
    return _DOUBTFUL.search(words) is not None and looks_random(value)


@lru_cache(maxsize=1024)
def is_secret_variable(name: str, value: str) -> bool:
    """Few variables hold data, so a name's ending says more. `SORT_KEY=name` still stays."""
    is_key = _words(name).endswith("_key") and is_no_word(value) and not reads_as_name(value)
    by_ending = (is_key or _words(name).endswith(("_pass", "_pwd"))) and not _PATH.fullmatch(value)
    return is_secret("secret" if by_ending else name, value)


def reads_as_name(value: str) -> bool:
    """Such as `XLMRobertaForMaskedLM`, which is as long as a token."""
    words = list(filter(_SPOKEN.fullmatch, _SYLLABLES.findall(value)))
    letters = "".join(words).lower()
    least = max(_IN_WORDS * sum(map(str.isalnum, value)), _MEAN_WORD * len(words))
    return len(letters) >= least and sum(map(letters.count, "aeiouy")) >= _VOWELS * len(letters)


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
