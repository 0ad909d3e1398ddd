"""Masks what looks like a credential. A safety net, not a guarantee: a secret may look like any word."""

import re

MASK = "[masked]"

_SECRET_NAME = r"(?:token|secret|passw(?:or)?d|passphrase|(?:api|access|secret|private|account)[_-]?key)"
_KNOWN_TOKENS = (
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_\w{20,}",
    r"glpat-[\w-]{16,}",
    r"xox[abeprs]-[\w-]{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{35}",
    r"[sr]k_(?:live|test)_\w{16,}",
    r"sk-[\w-]{32,}",
    r"(?:npm|hf)_[A-Za-z0-9]{30,}",
    r"pypi-[\w-]{50,}",
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
)

# Each rule is the words without which it cannot match, which are far cheaper to look for, and a pattern
# whose first group is kept.
_RULES = tuple(
    (hints, re.compile(pattern))
    for hints, pattern in (
        (("://",), r"(://[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)"),
        (("://",), r"(://)[\w-]{20,500}(?=@)"),
        (("hooks.slack.com",), r"(hooks\.slack\.com/services/)[\w/]+"),
        (
            ("sig", "key=", "auth=", "pwd="),
            r"(?i)([?&;](?:sig|(?:x-\w+-)?signature|key|auth|pwd)=)[^\s&;\"'<>]+",
        ),
        (("bearer ",), r"(?i)(\bbearer )(?=[a-z]{0,100}[^a-z\s])[\w.~+/=-]{8,}"),
        (("authorization",), r"(?i)(authorization[\"']?[:=,] ?b?[\"']?(?:basic|token) )[\w.~+/=-]+"),
        (("private key",), r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)(?:[\w+/=\s]|\\n)+"),
        (
            ("token", "secret", "passw", "passphrase", "key"),
            # Quoted, or unquoted straight after `=`, or long and with a digit; `token = fetch()` is code.
            rf"(?i)({_SECRET_NAME}(?:[\"']?\s?[:=]\s?b?[\"'](?=[^\s\"']{{4}})|=(?![=\"'])"
            r"|[\"']?(?:: | = )(?=[\w+/=-]{12})(?=[a-z_+/=-]{0,100}\d)))(?!\[masked])[^\s\"'&;,)<>]+",
        ),
        (
            ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox", "akia", "asia", "aiza"),
            rf"(?<![\w-])()(?:{'|'.join(_KNOWN_TOKENS[:6])})",
        ),
        (
            ("k_live_", "k_test_", "sk-", "npm_", "hf_", "pypi-", "eyj"),
            rf"(?<![\w-])()(?:{'|'.join(_KNOWN_TOKENS[6:])})",
        ),
    )
)


_HINTS = frozenset(hint for hints, _ in _RULES for hint in hints)


def mask_credentials(text: str) -> str:
    if found := set(filter(text.lower().__contains__, _HINTS)):
        for hints, pattern in _RULES:
            if not found.isdisjoint(hints):
                text = pattern.sub(rf"\1{MASK}", text)
    return text
