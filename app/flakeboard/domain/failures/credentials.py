"""Masks what looks like a credential. A safety net, not a guarantee: a secret may look like any word.

detect-secrets, Kingfisher and redact-secret do not fit: they know vendors' tokens well, but miss most of the
forms in which a test prints a secret. Here a pattern that can fail looks only a bounded way ahead, so that
time grows no faster than the text.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

MASK = "[masked]"

_MOST_REPEATED = 20  # secrets of one failure that are looked for in the rest of it

_KINDS_OF_KEY = "api access secret private account auth client master signing encryption licen[cs]e"
_AFTER_A_KIND_OF_KEY = "|".join(f"(?<={kind})|(?<={kind}[_-])" for kind in _KINDS_OF_KEY.split())
# From the word that gives a name away to the name's end.
_NAME = (
    r"(?:(?<!nexpected )token|secret|passw(?:or)?d|passphrase|(?<=[_-])pass|pwd(?!\W{1,5}/)|(?<![a-z])pw"
    rf"|credential|sess(?:ion_?)?id|(?:{_AFTER_A_KIND_OF_KEY})key)"
    r"(?:_?(?:[0-9]|base|confirmation|hash|value))?"
)
_NAMES = ("token", "secret", "pass", "pw", "credential", "sess", "key")
_QUOTE = r"""\\{0,3}+["'`]"""  # with the backslashes of JSON inside a string
_OPEN = rf"(?:SecretStr\(|\[)?[bru]?(?P<quote>{_QUOTE})"
# A quote before a space or a bracket closes a string, as in 'token=' in url.
_QUOTED = rf"{_OPEN}(?![\s,:;+)\]}}])(?P<secret>(?:(?!(?P=quote))(?:\\.|[^\n\\])){{4,2000}}+)"
_BARE = r"""(?P<secret>[^\s"'&;,)<>]{1,2000}+)"""
# Neither source code, nor a placeholder, nor a value that says that there is no secret.
_NOT_CODE = (
    r"""(?-i:(?!(?:(?i:none|null|nil|undefined|true|false)|\*++|\$\{?[A-Z_]++\}?|\{\w*+\}|\d++\.\d++[a-z]*+)"""
    r"""(?![^\s"'&;,)<>\]}])|self\.|[a-z_][a-z0-9_.]{0,100}+[(\[]))"""
)
_IS = rf"(?:{_QUOTE}\]?)?(?:: ?str)?[ \t]{{0,100}}+(?:=>|:=|[:=])[ \t]{{0,100}}+"
_NEXT_ARGUMENT = rf"(?:(?:{_QUOTE},)? {{1,10}}+|{_QUOTE},\s{{0,100}}+)"
_ARGUMENT = rf"""(?P<quote>{_QUOTE})?+{_NOT_CODE}(?P<secret>(?(quote)[^\n"'`\\]|[^\s"'`\\]){{1,500}}+)"""
_BASE64 = r"[A-Za-z0-9+/=]"
# What stands between the lines of a key in a diff, in pytest's output or in a string.
_MARGIN = r"""(?:\\{1,2}[nr]|E(?= )|[\s>+|"',?^.#-])"""

_TOKENS = {
    "flakeboard_": r"(?=[\w-]{0,40}[0-9])[\w-]{40,}",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{20,}"),
    **dict.fromkeys(("glpat-", "glcbt-", "gldt-", "glptt-", "glrt-"), r"[\w-]{16,}(?:\.\w\w\.\w{8,})?"),
    **dict.fromkeys(("github_pat_", "bkua_", "CCIPAT_", "dckr_pat_", "shpat_", "dop_v1_"), r"[\w-]{20,}"),
    **dict.fromkeys(("sk_live_", "sk_test_", "rk_live_", "rk_test_"), r"\w{16,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    **dict.fromkeys(("npm_", "hf_"), r"[A-Za-z0-9]{30,}"),
    **dict.fromkeys(("ya29.", "hvs.", "GOCSPX-", "xapp-1-"), r"[\w-]{24,}"),
    "xox": r"[abeprs]-[\w-]{10,}",
    "AIza": r"[\w-]{35}",
    "sk-": r"[\w-]{32,}",
    "SG.": r"[\w-]{22}\.[\w-]{43}",
    "pypi-": r"[\w-]{50,}",
    "whsec_": rf"{_BASE64}{{24,}}",
    "eyJ": r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
}

_SENTENCE = re.compile(
    r"(?i)(?:^| )(?:is|are|was|must|should|cannot|can't|not|or|and|to|too|require[sd]|option|flag)(?: |$)"
)
_OPTION = re.compile(r"""(?:^|[\s"'\[])(?:--[\w-]*|-(?:store|key)?)\Z""")
# A line of a key whose heading a diff or a cut has left out.
_KEY_LINE = re.compile(rf"{_BASE64}(?<!{_BASE64}.){_BASE64}{{63,70}}+(?=\n|\\n|\Z)")
_COOKIE = re.compile(r"""(?<![\w.-])([\w.-]++)(["']?: ?b?["']|=\\?["']?)([^\s;,"'\\<>]++)""")
_SESSION = re.compile(r"(?i)sess|sid|auth|token")
_COOKIE_ATTRIBUTES = frozenset({"path", "domain", "expires", "max-age", "samesite"})


def _is_value(match: re.Match[str]) -> bool:
    """Not a variable that is passed on, as in `login(password=password)`."""
    return not match.string.endswith(f"{match['secret']}=", 0, match.start("secret"))


def _is_no_sentence(match: re.Match[str]) -> bool:
    """Excludes messages about a field, such as {"password": "is too short"}."""
    is_entry = re.search(":|=>", match.string[match.start() : match.start("secret")])
    return not (is_entry and " " in match["secret"] and _SENTENCE.search(match["secret"]))


def _is_argument(match: re.Match[str]) -> bool:
    """Not the next option, nor a word of a usage message."""
    secret = match["secret"]
    is_word = _SENTENCE.fullmatch(secret) or (
        secret.isupper() and secret.rstrip("]").replace("_", "").isalpha()
    )
    return not is_word and secret[0] not in "-<["


def _is_no_word(match: re.Match[str]) -> bool:
    """For places that hold code or prose more often than a secret."""
    return _looks_made_up(match["secret"], 6)


def _looks_made_up(text: str, shortest: int) -> bool:
    is_mixed = re.search(r"[0-9]|.[!@#$%^]", text) and (re.search("[A-Za-z]", text) or len(text) >= 12)
    return len(text) >= shortest and " " not in text and bool(is_mixed)


def _follows_option(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 40) : match.start()]
    return bool(_OPTION.search(before)) and _is_argument(match)


def _is_explained_by_name(match: re.Match[str]) -> bool:
    """pytest says where a value came from: where 'hunter2' = settings.password."""
    return _is_no_word(match) and bool(re.search(rf"(?i){_NAME}\W{{0,2}}$", match["source"]))


def _masked_key_line(match: re.Match[str]) -> str:
    """Random base64 has some 26 capitals, 26 small letters and 10 digits, unlike a hash or a long name."""
    upper, lower, digits = (sum(map(kind, match[0])) for kind in (str.isupper, str.islower, str.isdigit))
    return MASK if min(upper, lower) > 14 and digits > 2 else match[0]


def _masked_cookie(pair: re.Match[str]) -> str:
    name, sign, value = pair.groups()
    is_secret = name.lower() not in _COOKIE_ATTRIBUTES and (len(value) >= 8 or _SESSION.search(name))
    return name + sign + (MASK if is_secret else value)


@dataclass(frozen=True)
class _SecretPattern:
    starts: tuple[str, ...]  # in lower case: a match begins with one, and they are far cheaper to look for
    source: str  # what it masks is its group `secret`
    applies: Callable[[re.Match[str]], bool] = bool
    masked: Callable[[str], str] = lambda _: MASK

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Compiled on first use, since most commands need few rules and should start fast."""
        return re.compile(self.source)


def _option(programs: tuple[str, ...], option: str) -> _SecretPattern:
    """A short option that takes a password in these programs alone."""
    source = rf"""[a-z-]{{1,20}}+[ "'][^\n]{{0,300}}?(?<=[ "']){option}{_ARGUMENT}"""
    return _SecretPattern(programs, source, _is_argument)


_RULES = (
    _SecretPattern(
        ("-----begin",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?P<secret>"
        rf"(?:{_MARGIN}*+(?:{_BASE64}{{16,}}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+))*+"
        r"""(?:[\w+/=\s\\"',>|-]{1,80}?(?=-----END))?)""",
    ),
    *(
        _SecretPattern((start.lower(),), rf"(?<![\w-])(?P<secret>{re.escape(start)}{rest})")
        for start, rest in _TOKENS.items()
    ),
    # Links.
    _SecretPattern(("://",), r"://[^\s/:@]{0,200}+:(?P<secret>[^\s/]{1,500})@"),
    _SecretPattern(("://",), r"://(?P<secret>[\w-]{20,500}+)@"),
    _SecretPattern(
        ("hooks.slack.com/", "/api/webhooks/", "webhook.office.com/", "telegram.org/bot"),
        r"(?:hooks\.slack\.com/\w++/|/api/webhooks/(?=\d{17})|webhook\.office\.com/|telegram\.org/bot)"
        r"(?P<secret>[\w/:@-]++)",
    ),
    _SecretPattern(
        ("sig=", "signature=", "key=", "auth=", "jwt=", "session=", "sid=", "ticket="),
        rf"(?i)(?:(?<=[?&;])|(?<=-)(?=signature))[a-z]++={_BARE}",
    ),
    _SecretPattern(
        ("code=",), r"(?<=[?&;])code=(?P<secret>[\w%.~-]{20,}+)"
    ),  # OAuth's, and our one-time links
    # Headers.
    _SecretPattern(("bearer ",), r"(?i)\bbearer (?=[a-z]{0,100}+[^a-z\s])(?P<secret>[\w.~+/=-]{8,}+)"),
    _SecretPattern(
        ("authorization",),
        rf"(?i)authorization(?:{_IS}|(?:{_QUOTE})?, ?)\[?b?(?:{_QUOTE})?"
        r"(?:basic|bearer|token|api-?key|negotiate|ntlm) (?P<secret>[\w.~+/=:-]++)",
    ),
    _SecretPattern(
        ("authorization",),
        rf"(?i)authorization{_IS}\[?b?(?:{_QUOTE})?(?P<secret>[\w.~+/=-]{{16,}}+)",
        _is_no_word,
    ),
    _SecretPattern(
        ("cookie",),
        rf"(?i)cookies?(?:{_IS}|{_NEXT_ARGUMENT})\[?b?(?:{_QUOTE})?(?P<secret>\{{[^{{}}]{{1,4000}}+"
        r"""|[\w.-]{1,100}+=(?:(?<==)\\?["'][^\s"']*+["']|[;,] |[^\s"'<>])++)""",
        masked=lambda cookies: _COOKIE.sub(_masked_cookie, cookies),
    ),
    _SecretPattern(
        ("cookie",), rf"(?i)cookie{_IS}{_OPEN}(?P<secret>[\w.%+/-]{{8,2000}}+=*+)(?P=quote)", _is_no_word
    ),
    # Command lines, as a shell or a list gives them.
    _SecretPattern(_NAMES, rf"(?i)(?:{_NAME}|pass(?:in|out)?){_NEXT_ARGUMENT}{_ARGUMENT}", _follows_option),
    _option(("mysql", "mariadb"), "-p"),
    _option(("sshpass", "mongosh", "mongodump", "mongorestore"), rf"-p{_NEXT_ARGUMENT}?"),
    _option(
        ("docker login", "podman login", "registry login", "az login", "oc login"), f"-p{_NEXT_ARGUMENT}"
    ),
    _option(("redis-cli",), f"-a{_NEXT_ARGUMENT}"),
    _option(("sqlcmd",), f"-P{_NEXT_ARGUMENT}?"),
    _option(("curl",), rf"""(?:-u|--user){_NEXT_ARGUMENT}(?:{_QUOTE})?[^\s:"']{{0,100}}+:"""),
    _option(("curl",), rf"""(?:-b|--cookie){_NEXT_ARGUMENT}(?:{_QUOTE})?[^\s="']{{1,100}}+="""),
    _SecretPattern(("jdbc:oracle:",), r"jdbc:oracle:\w{1,10}:[^\s/@]{1,100}+/(?P<secret>[^\s@]{1,200}+)@"),
    # Values whose names give them away. The last rule takes in places that more often hold code or prose.
    _SecretPattern(_NAMES, rf"(?i){_NAME}{_IS}{_QUOTED}", _is_no_sentence),
    _SecretPattern(_NAMES, rf"(?i){_NAME}(?:=(?![=>])|%3D)(?![bru]?{_QUOTE}){_NOT_CODE}{_BARE}", _is_value),
    _SecretPattern(_NAMES, rf"(?i){_NAME}>(?P<secret>[^<>\n]{{4,500}}+)</"),
    _SecretPattern(
        ("auth",), rf"""(?i)auth(?: {{0,100}}+= ?)?\({_QUOTE}[^\n"']{{0,100}}+{_QUOTE}, ?{_QUOTED}"""
    ),
    _SecretPattern(("identified by",), rf"(?i)identified by {_QUOTED}"),
    _SecretPattern(
        ("where '",), r"where '(?P<secret>[^'\n]{6,500}+)' = (?P<source>[^\n]{0,200}+)", _is_explained_by_name
    ),
    _SecretPattern(
        _NAMES,
        rf"(?i){_NAME}(?:(?:{_QUOTE}[\],]?)? (?:[=!]==? )?b?{_QUOTE}|{_IS}\[?){_NOT_CODE}"
        r"""(?![:=])(?=\S{0,60}?[0-9!@#$%^])(?P<secret>[^\s"'`&;,)<>\\\]}]{1,2000}+)""",
        _is_no_word,
    ),
)
_STARTS = frozenset(start for rule in _RULES for start in rule.starts)


def mask_credentials(text: str) -> str:
    return mask_together(text)[0]


def mask_together(*texts: str) -> list[str]:
    """The texts of one failure: a secret that one place gives away is masked wherever else it stands."""
    secrets: list[str] = []
    masked = [_masked(text, secrets) if text else text for text in texts]
    distinct = [secret for secret in dict.fromkeys(secrets) if _looks_made_up(secret, 8)]
    for secret in distinct[:_MOST_REPEATED]:
        masked = [text.replace(secret, MASK) for text in masked]
    return masked


def _masked(text: str, secrets: list[str]) -> str:
    lower = _lower(text)
    present = set(filter(lower.__contains__, _STARTS))
    for rule in _RULES if present else ():
        if present.isdisjoint(rule.starts):
            continue
        pieces: list[str] = []
        copied = 0
        for place in sorted(_places(present.intersection(rule.starts), lower)):
            match = rule.pattern.match(text, place) if place >= copied else None
            if match and match["secret"] and rule.applies(match):
                pieces += text[copied : match.start("secret")], rule.masked(match["secret"])
                copied = match.end("secret")
                secrets.append(match["secret"])
        if pieces:
            text = "".join(pieces) + text[copied:]
            lower = _lower(text)
    return _KEY_LINE.sub(_masked_key_line, text)


def _lower(text: str) -> str:
    """Lower case of the same length. "İ" is the one letter whose lower case is two characters."""
    return text.replace("İ", "i").lower()


def _places(words: set[str], text: str) -> Iterator[int]:
    for word in words:
        place = text.find(word)
        while place >= 0:
            yield place
            place = text.find(word, place + 1)
