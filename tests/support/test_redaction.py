import shlex
from random import Random

import pytest
from planted_secrets import ARGUMENTS, LINES, SHAPES, new_secret, planted

from warpmeter.support.redaction import (
    Secrets,
    public_address,
    redact,
    redact_complaint,
    without_home,
)

ENVIRONMENT = {
    "DB_PASS": "hunter22",
    "PWD": "/home/me/project",
    "USE_AUTH": "1",
    "SORT_KEY": "created_at_timestamp",
    "MODEL_KEY": "resnet50",
    "STRIPE_KEY": "qzkvhwpxrtmbcjdg",
    "HF_TOKEN_PATH": "/run/hub/token",
    "TOKENIZERS_PARALLELISM": "parallel",
}


def stored(command):
    return Secrets(command, environment={}).hide_command(command)


@pytest.mark.parametrize("spelling", ARGUMENTS, ids=" ".join)
def test_a_command_loses_its_secret_and_nothing_else(spelling):
    for seed in range(20):
        words, (secret,) = planted(Random(seed), [spelling])
        command = ["serve", *words, "--lr", "3", f"copy-of-{secret}"]
        expected = [w.replace(f"//me:{secret}", "//***").replace(secret, "***") for w in command]
        assert stored(command) == stored(expected) == tuple(expected)
        assert secret not in redact(shlex.join(command), {})


@pytest.mark.parametrize("spelling", [*LINES, "serve --api-key \\\n    @@", "password:\n  @@"])
def test_a_text_loses_its_secret_and_nothing_else(spelling):
    for seed in range(20):
        secret = new_secret(Random(seed))
        text = f"it is {secret}\n{spelling.replace('@@', secret)}\ndone"
        assert redact(text, {}) == text.replace(secret, "***")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_token_is_known_by_its_shape(shape):
    token = shape.replace("@@", new_secret(Random(1)))
    for before in ("using ", "\x1b[1m", "a%3D", "a\\n"):
        assert redact(f"{before}{token}.", {}) == f"{before}***."


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        (["--token", "123456", "123456"], ["--token", "***", "***"]),
        (["--token=123456", "1234567", "0.123456"], ["--token=***", "1234567", "0.123456"]),
        (["HF_TOKEN=1234", "--session-id", "abc123"], ["HF_TOKEN=***", "--session-id", "***"]),
        (["--password", "a b'c"], ["--password", "***"]),
        (["NEW_TOKEN=x9Kq2Lm8Zp"], ["NEW_TOKEN=***"]),
        (["--api-key", "first", "x9Kq2Lm8Zp", "a.json"], ["--api-key", "***", "***", "a.json"]),
        (["--password=a b", "x"], ["--password=***", "x"]),
        (["--api-key", "abc", "abc"], ["--api-key", "***", "abc"]),
        (["--api-key", "-x9Kq2Lm8Zp"], ["--api-key", "***"]),
        (["--password", "linear", "bilinear", "linear"], ["--password", "***", "bilinear", "***"]),
        (["--token", "p@ss/word", "p%40ss%2Fword"], ["--token", "***", "***"]),
        (["pg://me:a/b#c@db/x"], ["pg://***@db/x"]),
        (["--auth", "me:plain", "Uid=me;Pwd=word;"], ["--auth", "me:***", "Uid=me;Pwd=***;"]),
        (["-H", "Cookie: a=1; session=abc"], ["-H", "Cookie: ***"]),
    ],
)
def test_short_and_awkward_secrets(command, kept):
    assert stored(command) == tuple(kept)


@pytest.mark.parametrize(
    "command",
    [
        "--max-tokens 100 --max_new_tokens=1000000 --tokenizer gpt2 --tokenizer-mode auto",
        "--eos-token </s> --pad_token=[PAD] --bos-token-id 128000 --token 5 --tokens-per-step 4",
        "--eos-token 2 --eos-token 128001 --session-id 3 --session-id warmup --sessions 100000",
        "hf_DistilBertForSequenceClassification hf_XLMRobertaForMaskedLM hf_GPT2LMHeadModelLarge",
        "sk-learn-random-forest-classifier sk-llama-3-8b-instruct-v2 hf_stablediffusionxlbase",
        "--sort-key input_ids --model-key resnet50 --key layers.3.q_proj --keys a,b --seed 1234567",
        "--pass forward --num-pass 2 --bypass=cache --author ann --sigma 0.25 --signal TERM",
        "--token-file /run/hub/token --credentials ./key.json --no-token data.txt",
        "--use-auth-token train.txt --hf-token --verbose --api-key $OPENAI_API_KEY",
        "--key-dtype fp8_e4m3fn --quant per_token w8a8_b128 --lang-token eng_Latn",
        "--s3-key runs/a1b2c3d4/model.pt --two-pass video1080p60.mp4 PWD=/data/x7k2m9qp",
        "docker run -u 1000:1000 image@sha256:0f3a9c1b https://example.test:8080/a@b?page=2",
        "python -u -m sk-learn --patch-size 16 --revision 0f3a9c1b7d2e4f5a6b8c9d0e1f2a3b4c5d6e7f80",
    ],
)
def test_ordinary_arguments_stay(command):
    assert stored(command.split()) == tuple(command.split())
    assert stored(["sh", "-c", command]) == ("sh", "-c", command)


@pytest.mark.parametrize(
    "text",
    [
        "/home/me/project /run/hub/token parallel 1",
        "time per token: 12.5 ms, ms/token=0.031, first_token=hello, token=17, tokens: 12345678",
        "SyntaxError: bad token: expected a name. The password is wrong. Unexpected token: foo bar",
        "Namespace(hf_token=None, use_auth_token=False, eos_token='</s>', key='input_ids')",
        "KeyError: 'model.layers.0.mlp.gate_proj.weight'; a task-specific-fine-tuning-run",
        "void at::native::Token::run<Key=int>(cub::KeyValuePair<int, float>)",
        "decode/token=5/attention, token=tensor([[5]]), $HF_TOKEN ./model-0f3a9c1b7d2e",
        "XlaPass:#name=config-assigner,module=jit_f# Token:greedy",
        "| token | hello |, the token is expired\npassword:\n  length: 8, <token>the</token>",
        "by created_at_timestamp on resnet50, token=151643, token=[151643, 12], session_id=12345",
        "keys=['input_ids', 'attention_mask'], tokens=['a1b2c3d4e5'], token=('hello', 0.9)",
        "autotune key=128x128x32, sample_token=greedy",
        "pass=backward, signature: (Tensor input, int dim), key: (128, 4096, 'torch.float16')",
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text, ENVIRONMENT) == text


@pytest.mark.parametrize("secret", ["hunter22", "my-secret-value", "SUPERSECRETVALUE"])
@pytest.mark.parametrize("spelling", ["Authorization: Bearer @@ no", "token: @@ (old)", "?sig=@@"])
def test_a_secret_need_not_be_random(secret, spelling):
    text = f"{spelling.replace('@@', secret)}, as {secret} is"
    assert secret not in redact(text.replace(",", " ,"), {})


def test_a_variable_is_hidden_wherever_it_is_printed():
    assert redact("it is hunter22 or qzkvhwpxrtmbcjdg", ENVIRONMENT) == "it is *** or ***"


@pytest.mark.parametrize(
    "spelling",
    [
        "api_key=['@@', '@@', '@@'], model='gpt2'",
        '{"api_keys": [\n  "@@",\n  "@@"\n], "other": ["a1b2c3d4e5"]}',
        '"{\\"api_keys\\": [\\"@@\\", \\"@@\\"]}"',
        "passwords=('@@', '@@')",
        "api_keys:\n  - @@\n  - @@\nport: 80",
        "Command '['serve', '--api-key', '@@', '@@', 'gpt2']' failed",
        "serve --api-key @@ @@ --port 80",
    ],
)
def test_each_item_of_a_list_is_hidden(spelling):
    random, (text, *pieces) = Random(0), spelling.split("@@")
    text += "".join(new_secret(random) + piece for piece in pieces)
    assert redact(text, {}) == spelling.replace("@@", "***")


def test_source_code_loses_only_its_quoted_secrets_and_keeps_its_lines():
    key = "-----BEGIN RSA PRIVATE KEY-----\nMIIEow+/\n-----END RSA PRIVATE KEY-----"
    code = f'int token=blockIdx.x;\nauto api_key = "abc";\n{key}\nhalf-of-it\nend'
    expected = 'int token=blockIdx.x;\nauto api_key = "***";\n***\n\n\n***\nend'
    assert (
        Secrets(environment={"API_TOKEN": "the other\nhalf-of-it"}).hide(code, code=True)
        == expected
    )


def test_cells_that_differ_in_a_secret_alone_stay_apart():
    secrets = Secrets(environment={})
    one, other = (secrets.hide_params({"API_KEY": key, "n": 2}) for key in ("first", "second"))
    assert one != other and "first" not in str(one) and one["n"] == 2
    assert secrets.hide_params(one) == one


def test_home_folders_lose_their_owner(monkeypatch):
    monkeypatch.setenv("HOME", "/u/bo")
    text = "/home/ann/a.py -I/Users/ann/b /mnt/nfs/home/ann /root/c /u/bo/d /u/bob torch/home/e/f"
    assert without_home(text) == "~/a.py -I~/b ~ ~/c ~/d /u/bob torch/home/e/f"


def test_a_complaint_loses_the_tokens_of_any_address_in_it():
    text = "https://me:pw@example.test/t/token/channel?sig=abc failed"
    assert redact_complaint(text) == "https://***@example.test/t/***/channel?*** failed"


def test_a_password_is_hidden_in_both_of_its_spellings():
    assert redact_complaint("p%40ss or p@ss", "postgresql://me:p%40ss@db/mlflow") == "*** or ***"


@pytest.mark.parametrize(
    ("uri", "address"),
    [
        ("postgresql://me:a/b#c@db/mlflow?sslpassword=x", "postgresql://db/mlflow"),
        ("sqlite:////home/me@lab/mlflow.db", "sqlite:////home/me@lab/mlflow.db"),
    ],
)
def test_a_public_address_has_no_credentials_or_query(uri, address):
    assert public_address(uri) == address
