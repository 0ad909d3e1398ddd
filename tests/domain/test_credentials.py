import base64
import hashlib

import pytest

from flakeboard.domain.access.tokens import TOKEN_PREFIX
from flakeboard.domain.failures.credentials import MASK, mask_credentials, mask_together
from flakeboard.domain.parameters import parse_origin

KEY = [base64.b64encode(hashlib.sha384(bytes([line])).digest()).decode() for line in range(4)]
BEGIN, END = "-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"

# What stands between « and » is masked, and nothing else.
SECRETS = [
    "postgres://shop:«p@ss»@db:5432/shop",
    "curl -b 'sid=«a1b2c3»' localhost",
    "jdbc:oracle:thin:shop/«hunter2»@db:1521/shop",
    "redis://:«hunter2»@cache",
    f"https://«{'a1' * 12}»@git.example/a",
    "/v1?access_token=«abc»&page=2",
    "/blob?sv=1&sig=«a%2Fb»",
    "/in?next=%2Fa%3Ftoken%3D«abc123»&b=1",
    "https://hooks.slack.com/services/«T0/B0/x1»",
    "Authorization: Bearer «abc.def-123»",
    "Authorization: Bearer «abcdefghijkl»",
    "{'Authorization': 'Basic «YTpi»'}",
    "[(b'authorization', b'Token «YTpi»')]",
    "map[Authorization:[Basic «YTpi»] X-Api-Key:[«a1b2c3d4»]]",
    "Authorization: «a1b2c3d4e5f6a7b8c9»",
    f"x-api-key: «{'a1' * 10}»",
    # Names and their values.
    "password   = '«plumtree»'\nuser       = 'shop'",
    "passphrase = b'«plums are; pears not»'",
    "db_pw      = '«plumtree»'",
    '''db_pass    = "«it's 7»"''',
    "secret     = SecretStr('«plumtree»')",
    "{'password': '«hunter2»', 'user': 'shop'}",
    """-   "apiKey": "«plumtree»",\n+   "apiKey": "«peartree»",""",
    r"""'{\"client_secret\": \"«plumtree»\", \"a\": 1}'""",
    '{"password"=>"«plumtree»", :password_confirmation => "«plumtree»"}',
    'os.environ["SECRET_KEY_BASE"] = "«plumtree»"',
    "Server=db;Password=«hunter2»;Pwd=«plumtree»;",
    "PGPASSWORD=«plumtree» psql",
    "E   + password: «hunter2»",
    "spring.datasource.password = «plum!tree»",
    "<db:password>«plumtree»</db:password>",
    "[('api_key', '«plum7tree»')]",
    "assert user.password == '«plum7tree»'",
    "assert '«plum7tree»' == 'x'\n +  where '«plum7tree»' = Settings().api_key",
    "get(url, auth=('shop', '«plumtree»'))",
    "CREATE USER shop WITH PASSWORD '«plum7tree»' -- or IDENTIFIED BY '«plumtree»'",
    # Cookies.
    "Set-Cookie: session=«abc»; Path=/shop/checkout; Expires=Wed, 21 Oct 2026 07:28:00 GMT; HttpOnly",
    "Cookie: theme=dark; _shop=«abcdefgh%3D»; sid=«1»",
    "{'Cookie': 'a=«abcdefgh»', 'User-Agent': 'python-requests/2.31.0'}",
    "cookies    = {'theme': 'dark', 'shop': '«abcdefgh»'}",
    "<RequestsCookieJar[<Cookie shop=«abcdefgh» for shop.example/>]>",
    "cookie     = '«plum7tree==»'",
    "<SimpleCookie: shop='«abcdefgh»'>",
    # Command lines.
    "Command '['mysql', '--password', '«plum tree»']' returned 1",
    "deploy --api-key «plumtree» --db-password=«peartree» --verbose",
    '[\n  "--token",\n  "«plumtree»"\n]',
    "vault secret --with-token --password «plumtree»",
    "İİ password=«plumtree»",
    "mysqldump -u root -p«plumtree» shop",
    "['sshpass', '-p', '«plumtree»', 'ssh', '-p', '22']",
    "docker login -u shop -p «plumtree» registry.example",
    "redis-cli -h cache -a «plumtree» ping",
    "curl -s -u shop:«plumtree» https://shop.example",
    "keytool -list -storepass «plumtree»",
    # Known tokens.
    f"with «ghp_{'a' * 36}».",
    f"id «AKIA{'A' * 16}» ",
    f"«eyJ{'a' * 12}.{'b' * 12}.cc»",
    f"401 for «flakeboard_{KEY[0][:43].replace('+', '-').replace('/', '_')}»",
    f"401 for «{TOKEN_PREFIX}{hashlib.sha256().hexdigest()}»",
    f"/password?code=«{hashlib.sha256().hexdigest()}» and /error?code=404",
    f"signed with «whsec_{KEY[0]}».",
    # Keys.
    f"{BEGIN}«\nAAAA\n»{END}",
    f"'{BEGIN}«\\n{KEY[0]}\\n{KEY[1]}\\nAA==\\n»{END}'",
    f"E     {BEGIN}«\nE   - {KEY[0]}\nE   ?  ^\nE   + {KEY[1]}\nE     AA==\nE     »{END}",
    f"-{BEGIN}«\n-Proc-Type: 4,ENCRYPTED\n-\n-{KEY[0]}\n-{KEY[1][:20]}»\nAssertionError: keys differ",
    f"Skipping 40 identical leading characters\nE   - «{KEY[2]}»\nE   + «{KEY[3]}»",
]

ORDINARY = [
    "token = fetch(user)",
    "token = base64.b64encode(raw)",
    "assert token == expected",
    "assert token == 'NUMBER'",
    "Unexpected token: identifier",
    "SyntaxError: Unexpected token: 'import'",
    "token      = <Token object at 0x7fc88d0513c0>",
    "password   = None",
    "login(user, password=password, token=self.token, secret=os.environ['S'], api_key=None)",
    "def login(password: str, token: Token = default):",
    "assert {'password': 'must be at least 8 characters'} == {}",
    "assert fields == ['username', 'password', 'email']",
    "thread 'auth::token::tests::v2_refresh' panicked; test_refresh_token: 12.345s",
    "assert 'token=' in 'a link' and ask('Password: ', hide='always')",
    "KeyError: 'password'",
    "assert max_tokens == 100000",
    "5 passed, test_pass=True, bypass=always, PASS: TestCart2",
    "PWD=/home/runner/work/shop2",
    "http://localhost:8080/users/a@b.example",
    "ssh://git@git.example/shop",
    "the bearer authentication failed",
    "Authorization: missing",
    "assert cookies == {} and cookie was not set",
    "error: --password is required, and --token requires an argument",
    "usage: shop [--password PASSWORD] [--token --verbose] --api-key $KEY",
    "pytest tests/login -p no:cacheprovider",
    "docker run mysql:8 -p 3306:3306",
    f'assert pem.startswith("{BEGIN}") and pem.endswith("{END}")',
    f"digest {hashlib.sha256().hexdigest()}",
    "=== RUN   TestCheckoutOfACartWithTwoCouponsAndAGiftCard/WhenThePriceIsZero2",
    "No module named flakeboard_plugin_that_has_a_rather_long_name_in_lower_case",
]


@pytest.mark.parametrize("marked", SECRETS)
def test_secrets_are_masked_and_nothing_beside_them(marked):
    parts = marked.replace("»", "«").split("«")
    masked = MASK.join(parts[::2])
    assert mask_credentials("".join(parts)) == masked
    assert mask_credentials(masked) == masked


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays(text):
    assert mask_credentials(text) == text


def test_a_secret_that_one_text_names_is_masked_in_the_others():
    texts = "plum7tree was refused for shop", "password = 'plum7tree'\ntoken = 'shop'"
    assert mask_together(*texts)[0] == "[masked] was refused for shop"


def test_a_jobs_link_keeps_no_token():
    origin = parse_origin({"env": "ci", "url": "https://ci:pw@ci.example/job/7?token=abc&tab=log"})
    assert origin.url == "https://ci.example/job/7?token=[masked]&tab=log"
