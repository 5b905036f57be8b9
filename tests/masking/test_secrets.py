import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep import Contract, grade
from misstep.assemble import assemble, assemble_transcript
from misstep.masking.escapes import unescaped
from misstep.masking.masker import Masker
from misstep.masking.reconciling import Reconciler
from misstep.masking.secret_finding import may_hold_secrets, secrets_in
from misstep.model.case import read_case
from misstep.model.telemetry import LogRecord, Span, Transcript
from misstep.otlp.binary import decode_traces
from misstep.otlp.export import Export
from support import chats

KEY = b"a key"
TOKEN = "Zq8rT2mVx4Lp9sKd3NwB"
CARD = "4111111111111111"


def fresh():
    return Masker(KEY, personal=False)


# What is written around the secret, and the secret.
SECRETS = [
    ("DB_PASSWORD={}", "hunter2"),
    ("DB_PASSWORD={}", "swordfish"),
    ("DB_PASSWORD={}", "p&ss;w0rd,Zq!"),
    ("DB_PASSWORD={}", "my_long_phrase"),
    ("export PGPASSWORD='{}'", "tr0ub4dor 3"),
    ('SMTP_PASS = "{}"', "letmein"),
    ("SLACK_TOKEN={}", "abc123def456"),
    ("SLACK_TOKEN=xoxb-{}", "1234567890-abcdefABCDEF"),
    ("STRIPE_KEY={}", TOKEN),
    ("AWS_SECRET_ACCESS_KEY={}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
    ('{{"password": "{}"}}', "swordfish"),
    ('{{"password": "{}"}}', "correct horse battery staple"),
    ('{{"password":{},"n":1}}', "48151623"),
    ('{{"newPassword": "{}"}}', "Grüße-2027"),
    ('{{"password": "{}"}}', "секретик"),
    ('{{"password_confirmation": "{}"}}', "hunter2"),
    ('{{"refresh_token": "{}"}}', "1//0gAbC-dEf_123"),
    ('{{"token": "{}"}}', "a1b2c3d4"),
    ('{{"clientSecret": "{}"}}', "supersecretvalue"),
    ('{{"name": "DB_PASSWORD", "value": "{}"}}', "hunter2"),
    ('{{"set-cookie": ["sid={}; Path=/"]}}', "abcdef"),
    ("{{'password': '{}'}}", "hunter2"),
    ("login(user='dana', password='{}')", "hunter2"),
    ("db:\n  password: {}\n  port: 5432", "swordfish"),
    ("- name: API_TOKEN\n  value: {}\n", "abc123def456"),
    ("<password>{}</password>", "swordfish"),
    ("**Password:** {}", "hunter2"),
    ("my password is {} and so on", "hunter2"),
    ("with the password '{}', please", "swordfish"),
    ("mi contraseña es {}", "hunter2"),
    ("密码：{}", "hunter2"),
    ("my API key is {}", "abc123def456"),
    ("mysql --password {} -h db", "swordfish"),
    ("mysql -h db -uroot -p{} shop", "hunter2"),
    ("sshpass -p '{}' ssh -p 2222 db", "swordfish"),
    ("docker login -u dana -p {} example.org", "swordfish"),
    ("CREATE USER dana IDENTIFIED BY '{}';", "swordfish"),
    ('["app", "--password", "{}", "--verbose"]', "swordfish"),
    ('[["Accept", "*/*"], ["X-Api-Key", "{}"]]', "abc123def456"),
    ("[('cookie', 'sid={}')]", "abc123def456"),
    ("define('DB_PASSWORD', '{}');", "hunter2"),
    ('<add key="Password" value="{}"/>', "swordfish"),
    ('{{"Name": "db_password", "Type": "SecureString", "Value": "{}"}}', "swordfish"),
    ('{{"ParameterKey": "DBPassword", "ParameterValue": "{}"}}', "swordfish"),
    ('{{"password": {{"value": "{}"}}}}', "swordfish"),
    ('{{"cookies": {{"theme": "dark", "sessionid": "{}"}}}}', "abcdef"),
    ("get(url, cookies={{'sid': '{}'}})", "abcdef"),
    ("DB_PASSWORD_PROD={}", "swordfish"),
    ("API_KEY_V2={}", "abc123def456"),
    ("curl -s -u dana:{} https://example.org", "swordfish"),
    ("Server=db;User Id=sa;Password={};Timeout=30", "hunter2"),
    ("postgres://dana:{}@db.example.org:5432/app", "swordfish"),
    ("redis://:{}@10.0.0.1", "p@ss/w0rd"),
    ("https://{}@example.org/repo.git", TOKEN),
    ("https://example.org/?api_key={}&page=2", "abc123def456"),
    ("https://example.org/blob?sv=1&sig={}&se=2", TOKEN),
    ("https://hooks.slack.com/services/{}", f"T0001/B0001/{TOKEN}"),
    ("Cookie: theme=dark; session={}; other=1", "abcdef"),
    ("Cookie: theme=dark; _x={}", "9f8e7d6c"),
    ("Set-Cookie: id={}; Path=/; HttpOnly", "a3fWa91x"),
    ("Authorization: Bearer {}", "my-own-words"),
    ("Authorization: Token {}", "abc123def456"),
    ("X-Api-Key: {}", "abc123def456"),
    ("Bearer {}", TOKEN),
    ("sk-ant-{}", f"api03-{TOKEN}"),
    ("eyJ{}", "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"),
    ("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----", f"{TOKEN}\n{TOKEN}=="),
    ("4{}1111 12/27", "111 1111 1111 "),
    ("4{}1111 123", "111 1111 1111 "),
    ("3{}0005", "782-822463-1"),
    ("card 5{}4444.", "55555555555"),
    ("id,password,city\n1,,Oslo\n2,{},Rome\n", "swordfish"),
    ('name,api_key\r\n"Lee, Dana",{}\r\n', "abc123def456"),
    ('"id","password"\n"1","{}"', "sword,fish"),
    ("id\ttoken\n1\t{}", "abc123def456"),
    ('id,note,password\n1,"two\nlong\nlines",\n2,a,b,c\n3,,{}\nWell, thanks, goodbye', "swordfish"),
    (" password \n----------\n {}\n(1 row)", "swordfish"),
    ("password|city\n{}|Oslo", "swordfish"),
    (" id | password\n----+---------\n  1 | {}\n(1 row)", "swordfish"),
    ("+----------+\n| password |\n+----------+\n| {} |\n+----------+", "swordfish"),
    ("| API key | city |\n| --- | --- |\n| {} | Oslo |", "abc123def456"),
    ("│ id │ token │\n├────┼────┤\n│ 1 │ {} │", "abc123def456"),
    ("| password | {} |\n| city | Oslo |", "swordfish"),
    ("| city | Oslo |\n| password | {} |", "swordfish"),
    ("| password | user |\n| {} | dana |", "swordfish"),
    ("| Password | Tenant |\n| {} | north |", "hunter2"),
    ("password | tenant\n{} | north", "hunter2"),
    ("user,password\ndana,{}", "my-secret"),
    ("user,password\ndana,{}", "argon2rocks"),
    ("| password | {} |", "unbreakable"),
    ("| Password | {} |\n| Host | db1 |", "Swordfish"),
    ("| Token | Owner |\n| {} | dana |", "abc123def456"),
    ("| Username | dana |\n| Password | {} |", "Swordfish"),
    ("| Setting | Value |\n|---|---|\n| **Password** | `{}` |", "Swordfish"),
    ("| Password | {} |", "Strong1!"),
    ("|password|{}|\n|city|Oslo|", "hunter2"),
    ("| password | {} | staging |\n| region | north | staging |", "hunter2"),
    ("+---+---+\n| password | {} |\n+---+---+\n| region | north |\n+---+---+", "hunter2"),
    ("| App | Name | Value | Source |\n| shop | DB_PASSWORD | {} | file |", "swordfish"),
    ("-[ RECORD 1 ]-------\nid       | 1\npassword | {}", "swordfish"),
    ("id;password;city\n1;{};Oslo", "swordfish"),
    ("region\tnorth\npassword\t{}", "hunter2"),
    ("NAME   PASSWORD    ROLE\ndana   {}   owner", "swordfish"),
    ("NAME   NOTE        PASSWORD    AGE\nomar   on leave    <none>      2d\ndana               {}   3d", "swordfish"),
    (
        'NAME   TAGS    PASSWORD\nomar   ["a"]\ndana   ["b"]   {}\n\nNAME   TAGS    SHELF\nomar   a   top',
        "swordfish",
    ),
    ("$ kubeadm token list\nTOKEN                     TTL   USAGES\n{}   23h   signing", "abcdef.0123456789abcdef"),
    ("CONTAINER ID   API KEY        STATUS\n4c01db0b339c   {}   Up 2 hours", "abc123def456"),
    ("NAME   SECRET\n山田     {}", "abc123def456"),
    ("NAME\t\tPASSWORD\ndana-the-owner\t{}", "swordfish"),
    ("tenant    password\n--------  ---------\nnorth     {}", "swordfish"),
    ("Tenant    Secret\nnorth     {}", "abc123def456"),
    ("   user   password\n0  dana  {}", "swordfish"),
    ("   user password  role\n0  dana  {} owner", "hunter2"),
    ("  id     token tenant\n0  1 {}  north", "abc123def"),
    ("total  2\nUSER   PASSWORD\ndana   {}", "swordfish"),
    ("USER PASSWORD\ndana {}", "hunter2"),
    ("username   dana\npassword   {}", "SwordFish"),
    ("password    {}", "swordfish"),
    ("PASSWORD\n{}", "hunter2"),
    ('Key         Value\n---         -----\npolicies    ["default"]\npassword    {}\nttl         768h', "Swordfish"),
    ("Key      Value\n---      -----\ntoken    {}\ntoken_duration    768h", "s.Zq8rT2mVx4Lp9sKd3NwB"),
    ("NAME          VALUE       UPDATED\nDB_PASSWORD   {}   2 days ago", "swordfish"),
    ("host        db.example.org\npassword    {}", "swordfish"),
    ("password    {}\naddress1    north", "hunter2"),
    ("  Secret key     {}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
    ('{{"columns": ["id", "tags", "token"], "rows": [[1, ["a", "b"], null], [2, "],", "{}"]]}}', "abc123def456"),
    ("{{'columns': ['password', 'id'], 'rows': [('{}', 1)]}}", "swordfish"),
    ("api_keys: [{}, none]", "abc123def456"),
    ('{{"tokens": ["", "{}"]}}', TOKEN),
    ('{{"passwords": ["{}"]}}', "swordfish"),
    ("api_keys:\n  - none\n  - {}\nport: 5432", "abc123def456"),
    ("db:\n  password:\n    {}\n  port: 5432", "swordfish"),
    ("token: >-\n  {}", "abc123def456"),
    ("/login?next=%2F%3Fpassword%3D{}%26page%3D2", "swordfish"),
    ("curl https://example.org -b 'theme=dark; sid={}'", "abcdef"),
    ('{{"cookies": [{{"name": "theme", "value": "dark"}}, {{"name": "sid", "value": "{}"}}]}}', "abcdef"),
    ('[{{"httpOnly": true, "name": "sid", "path": "/", "value": "{}"}}]', "abcdef"),
]
NO_SECRETS = [
    "dana@example.org, +1 415 555 0132",
    '{"password": {"type": "string", "description": "The password of the user"}, "required": ["password"]}',
    '{"errors": {"password": "must be at least 8 characters"}, "password_changed": "2027-03-09"}',
    '{"password": null, "secret": false, "token": "USDC", "time_to_first_token": 0.2345, "max_tokens": 4096}',
    '{"next_page_token": "CiAKGjBpNDd2Nmp2", "boarding_pass": "BP12345", "key": "P-1234", "authorization": "A-1234"}',
    "Invalid password: authentication failed. The token is expired, and your password is case-sensitive.",
    "def login(user: str, password: str, token=None): return connect(password=password, token=os.environ['T'])",
    "password = self.password; api_key = get_key(); secret=client_secret",
    "DB_PASSWORD=${DB_PASSWORD} API_TOKEN=<your token> PASSWORD=**** PWD=/home/dana TOKEN=$TOKEN",
    "Basic Authentication, ASIA_PACIFIC_REGION, pk_customers_2024 and hf_download_model",
    "https://example.org:8080/people/dana@example.org and git@example.org:a/b.git",
    "20270309143000, 4006381333931 and 4111111111111112",
    '["password", "address1"], ["DB_PASSWORD", "OAUTH2_URL"], ["X-Api-Key", "Content-Type"], ["--password", "--host"]',
    "mysql -u root -p shop; mysql --port 3306 -p$PASS; sshpass -e ssh -p 2222 db; she was identified by name",
    '{"cookies": {"type": "object", "description": "Sent with the request", "title": "Cookies"}}',
    "sshpass" + " a.b.c.d.e.f.g.h.i.j.k.l.m.n.o.p.q.r.s.t.u.v.w.x.y.z" * 9,
    "DB_PASSWORD_FILE=/run/secrets/db PASSWORD_MIN_LENGTH=1024",
    "A chocolate cookie: 250 g of flour. Fill in 'password' or 'token', then press the key.",
    '{"tokens": 512, "max_tokens": [1024, 4096], "secrets": ["db-password"], "api_keys": ["OPENAI_API_KEY"]}',
    '{"tokens": ["The", "Ġinternationalization", "##ing", "iPhone15"], "keys": ["abc123def456"]}',
    "token,price,next_page_token\nEthereum,2400,CiAKGjBpNDd2Nmp2",
    "Give your name, password, and city\nThen, please, continue",
    "| Field | Type | Null |\n|---|---|---|\n| password | varchar(64) | NO |\n| created | datetime | NO |",
    "| Field | Means |\n|---|---|\n| password | Login phrase |\n| password | char(60) |\n| city | Oslo |",
    "log_in(\n    password,\n    username,\n)\nif not password:\n    return\npasswords = [first, second]",
    "password:\n  minimum: 8\ntoken:\n  lifetime:\n    days: 3",
    "| Password | Strong |",
    "| Title | Price | Stock |\n|---|---|---|\n| The Secret | $24.50 | 3 |",
    "Service            Price\nReset password     $15.00",
    "Issue              Ticket\nForgot password    INC-20431",
    "Task              Owner\nreset password    dana",
    "Metric         Value\nInput token    12,345",
    "Position  Token       Logprob\n0         ▁world2    -0.5",
    "Name;Credentials;City\nDana;Dermatologist;Oslo",
    "jsonwebtoken   ^9.0.2\nfix-token   a1b2c3d4e\ntest_reset_password    1.52s",
    "| Check | Result |\n|---|---|\n| Password | **Decent** |\n| API key | rotated |\n| Secret | sound |",
    "| Setting | Value |\n|---|---|\n| Password | Strong |\n| Token | SHA-256 |\n| Secret | Generated |",
    "| Username | Available |\n| Password | Acceptable |",
    "| User | Password |\n|---|---|\n| dana | Weak |\n| omar | strong |",
    "| password | weak |\n| firewall | running |",
    "| Password | Superb | fine |\n| Firewall | Running | fine |",
    "| Password | Strong |\n|---|---|\n| Firewall | Running |",
    "NAME        TYPE       AGE\napi-token   custom01   9d",
    "api-token   example.io/tls   2\ndb-secret   10.0.0.12        3",
    "tiktoken   0.7.0rc1\nsecret     12:30:45",
    "Reset password  there",
    "    token\n    if x509 is not None:\n        _client.check_x509_url(url)",
    "    key: Ed25519PrivateKey | Ed448PrivateKey",
    "Password    Strong\nFirewall    Running",
    "NAME   READY   SECRET            AGE\nshop   True    example-org-tls   3d",
    "NAME      SECRETS   TOKEN TYPE   PASSWORD EXPIRES\ndefault   1         service1     tomorrow",
    "type Login struct {\n\tPassword  string\n\tUsername  string\n\tToken     *oauth2.Token\n\tSecret    []byte\n}",
    "\tUser      UserName\n\tPassword  SecureString\n\tApiKey    sql.NullString",
    "PASSWORD   VARCHAR2(30)   NOT NULL\nNICKNAME   VARCHAR2(30)   NOT NULL",
    "  name      TEXT,\n  password  CITEXT,\n  token     uuid",
    "Commands:\n  secret      Manage secrets\n  route53     Manage zones\n  --password  Prompt\n  --token     string",
    "password  = read_it()\ntoken     = next_one  # later\nsecret  # noqa",
    "Open the page.  Type your password\nand then wait.  Nothing happens",
    "Password\n--------\nChoose one that is long.",
    "word        count\npassword    1523\ntoken       48213",
    'curl -b cookies.txt example.org; [{"name": "session", "value": "morning"}]',
]


@pytest.mark.parametrize(("around", "secret"), SECRETS)
@pytest.mark.parametrize("personal", [False, True])
def test_a_secret_is_masked_alike_at_any_depth_of_json(around, secret, personal):
    text = "💅 Found:\n" + around.format(secret)
    masked = Masker(KEY, personal=personal).text(text)
    assert secret not in masked
    assert len(masked) == len(text)
    if not personal:
        before, after = ("💅 Found:\n" + around.format("\0")).split("\0")
        assert (masked[: len(before)], masked[len(masked) - len(after) :]) == (before, after)
        twice = json.dumps({"arguments": json.dumps({"note": text})})
        assert json.loads(json.loads(fresh().text(twice))["arguments"])["note"] == masked


@pytest.mark.parametrize("text", NO_SECRETS)
def test_what_is_no_secret_stays(text):
    assert fresh().text(text) == text
    assert fresh().text(json.dumps(text)) == json.dumps(text)


pieces = st.sampled_from([around.format(secret) for around, secret in SECRETS] + NO_SECRETS)
texts = st.lists(pieces | st.text(" \n\\\"'.,:=}{019aé語", max_size=6), max_size=5).map("".join)


@given(texts, st.booleans())
def test_json_stays_json(text, ensure_ascii):
    data = {"text": text, "password": text, "n": int(CARD)}
    masked = json.loads(fresh().text(json.dumps(data, ensure_ascii=ensure_ascii)))
    assert (len(masked["text"]), type(masked["n"])) == (len(text), int)


@given(texts, st.integers(0, 2))
def test_the_quick_pass_misses_nothing(text, depth):
    for _ in range(depth):
        text = json.dumps(text)
    assert may_hold_secrets(text) or not list(secrets_in(unescaped(text)[0]))


def test_a_field_is_masked_by_its_name_and_the_value_wherever_else_it_stands():
    odd = 'sw"ord\\fish'
    fields = {
        "db.password": odd,
        "http.request.header.cookie": ["sid=abcdef"],
        "env": [{"name": "API_TOKEN", "value": "abc123def456"}],
        "said": json.dumps(json.dumps(f"use {odd}, abcdef or abc123def456")),
        "card": int(CARD),
    }
    masked = fresh().value(fields)
    cookie, token = masked["http.request.header.cookie"][0][4:], masked["env"][0]["value"]
    assert json.loads(json.loads(masked["said"])) == f"use {masked['db.password']}, {cookie} or {token}"
    assert [word for word in ("fish", "abcdef", "abc123", CARD) if word in repr(masked)] == []


@pytest.mark.parametrize(
    "fields",
    [
        {"process.command_args": ["app", "--port", "8080", "--password", "hunter2"]},
        {"headers": [["Accept", "*/*"], ["X-Api-Key", "hunter2"]]},
        {"Name": "db_password", "Type": "SecureString", "Value": "hunter2"},
        {"ParameterKey": "DBPassword", "ParameterValue": "hunter2"},
        {"password": {"value": "hunter2"}},
        {"cookies": {"theme": "dark", "sessionid": "hunter2"}},
        {"cookies": [{"name": "theme", "value": "dark" * 200}, {"name": "sid", "value": "hunter2"}]},
        [{"name": "sid", "value": "hunter2", "httpOnly": True}],
        {"columns": ["id", "password"], "rows": [[1, "hunter2"]]},
        {"role": "tool", "content": '"password","id"\n"hunter2","1"', "more": "a, b"},
        {"passwords": ["swordfish", "hunter2"]},
        {"role": "tool", "content": "password,id\nhunter2,1", "more": "a, b"},
        {"role": "tool", "content": "id,password\n1,hunter2", "more": "a, b"},
        {"role": "tool", "content": "| password | hunter2 |", "more": "a, b"},
        {"role": "tool", "content": "password   hunter2", "more": "a,  b"},
        {"said": "a  b\nc  d", "content": "NAME   NOTE   PASSWORD\ndana          hunter2", "more": "a,  b"},
        {"content": "USER PASSWORD\ndana hunter2", "more": "a b"},
        ["PASSWORD   NAME\nhunter2    dana"],
    ],
)
def test_a_value_beside_its_name_is_masked_in_a_structure_as_in_its_text(fields):
    masked = json.dumps(fresh().value(fields))
    assert "hunter2" not in masked
    assert masked == fresh().text(json.dumps(fields))


def test_thousands_of_secrets_in_one_result_are_all_masked():
    lines = [f"PASSWORD=one-stem-{number}" for number in range(3000)] + ["Cookie: " * 3000, "token" + "\n" * 30_000]
    assert "stem" not in fresh().text("\n".join(lines))


@pytest.mark.parametrize(
    "table",
    [
        "PASSWORD  " * 3000 + "\n" + "a  b\n" * 3000,
        "Key  " * 3000 + "Value\n" + "password  b\n" * 3000,
        "| password | Strong |\n" * 3000,
        "password  " + "Aaa" * 20_000 + "! a\n" + "-" * 60_000 + "x",
    ],
    ids=["wide header", "far value", "many rows", "long cell"],
)
def test_a_huge_table_is_read_to_its_end(table):
    assert "hunter2" not in fresh().text(f"{table}\n\nNAME   PASSWORD\ndana   hunter2")


def test_a_token_in_hexadecimal_stays_so():
    int(fresh().value({"token": "9f86d081884c7d659a2feaa0c55ad015"})["token"], 16)


def test_a_secret_is_remembered_for_the_spans_that_follow():
    masker = fresh()

    def sent(trace, text, **more):
        export = masker.export(Export([Span(trace * 32, "b" * 16, attributes={"text": text} | more)]))
        return export.spans[0].attributes["text"]

    word, token = sent("a", f"PASSWORD=swordfish TOKEN={TOKEN}", session_id="one").replace("=", " ").split()[1::2]
    assert sent("a", "a swordfish") == sent("b", "a swordfish", session_id="one") == f"a {word}"
    assert sent("c", f"grilled swordfish\n{TOKEN}", session_id="two") == f"grilled swordfish\n{token}"
    assert masker.export(Export(logs=[LogRecord(body={"said": TOKEN})])).logs[0].body == {"said": token}


def test_traffic_with_no_secret_is_not_copied():
    export = decode_traces(chats.protobuf(chats.spans("c")))
    assert fresh().export(export) is export


def logging_in(said, password):
    call = {"id": "c1", "function": {"name": "log_in", "arguments": json.dumps({"password": password})}}
    return [
        {"role": "user", "content": said},
        {"role": "assistant", "content": "What can I do for you?"},
        {"role": "user", "content": "Log me in."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": '{"logged_in": true}'},
        {"role": "assistant", "content": "You are logged in."},
    ]


LOG_IN = Contract(tools={"log_in": {"args": {"password": {"provenance_hint": "from_user"}}}})


def outcome(trajectory, case=None):
    report = grade(case, trajectory, contract=LOG_IN)
    return report.verdict, [finding.bucket for finding in report.findings]


@pytest.mark.parametrize("password", ["swordfish", "hunter2!", "48151623", TOKEN, CARD])
@pytest.mark.parametrize("given", [True, False])
def test_masking_changes_no_verdict_however_the_conversation_arrives(password, given):
    chat = logging_in(f"I am dana, {password if given else 'as you know'}.", password)
    plain = outcome(assemble_transcript(Transcript("c", chat), "t"))
    assert plain[0] == ("pass" if given else "fail")
    imported = assemble_transcript(fresh().transcript(Transcript("c", chat)), "t")
    spans, masker = decode_traces(chats.protobuf(chats.spans("c", chat))).spans, fresh()
    (at_once,) = assemble(fresh().export(Export(spans)).spans)
    (one_by_one,) = assemble([masker.export(Export([span])).spans[0] for span in spans])
    for trajectory in (imported, at_once, Reconciler(KEY).trajectory(one_by_one)):
        assert outcome(trajectory) == plain
        assert len(trajectory.steps) == 5
        assert password not in trajectory.model_dump_json()


@pytest.mark.parametrize("password", ["swordfish", CARD, "dana@example.org"])
@pytest.mark.parametrize("stored", [None, False, True])
@pytest.mark.parametrize("case_is_masked", [False, True])
def test_a_case_matches_its_conversation_whichever_is_masked(password, stored, case_is_masked):
    def verdict(expected):
        transcript = Transcript("c", logging_in(f"I am dana, {password}.", password))
        transcript = transcript if stored is None else Masker(KEY, personal=stored).transcript(transcript)
        case = json.dumps({"id": CARD, "expected_calls": [{"tool": "log_in", "args": {"password": expected}}]})
        case = Reconciler(KEY).masked_case(case) if case_is_masked else case
        trajectory, case = Reconciler(KEY).with_case(assemble_transcript(transcript, "t"), case)
        contract = Contract(tools={"log_in": {}}, terminal_tools=["log_in"])
        assert json.loads(case)["id"] == CARD
        return grade(read_case(json.loads(case)), trajectory, contract=contract).outcome_pass

    assert (verdict(password), verdict("4012888888881881")) == (True, False)


def test_the_number_that_names_a_conversation_or_a_case_is_no_card():
    named = Transcript(CARD, chats.GOOD, metadata={"case_id": 5555555555554444})
    assert fresh().transcript(named) == named


def test_an_id_that_is_also_a_cookie_stays_one_id():
    facts = {"session.id": TOKEN, "user.id": "dana1984", "text": f"Cookie: sid={TOKEN}\npassword=dana1984"}
    (span,) = fresh().export(Export([Span("a" * 32, "b" * 16, attributes=facts)])).spans
    assert (span.attributes["session.id"], span.attributes["user.id"]) == (TOKEN, "dana1984")


@pytest.mark.slow
def test_secrets_are_masked_by_default_and_kept_with_no_mask(cli):
    def chat(name):
        return logging_in(f"I am {name}@example.org, {name}-hunter2, card {CARD}.", f"{name}-hunter2")

    def said(name):
        return cli.run("show", name).stdout

    server = cli.serve()
    server.post(chats.protobuf(chats.spans("sent", chat("sent"))))
    cli.import_rows([chats.row("imported", chat("imported"))])
    for name in ("sent", "imported"):
        assert [word in said(name) for word in ("@example.org", "hunter2", CARD)] == [True, False, False]
    server.process.kill()
    server.process.wait()
    assert b"hunter2" not in b"".join(path.read_bytes() for path in cli.folder.glob("misstep.duckdb*"))
    server = cli.serve("--no-mask")
    cli.import_rows([chats.row("again", chat("again"))])
    server.post(chats.protobuf(chats.spans("kept", chat("kept"))))
    cli.import_rows([chats.row("too", chat("too"))], "--no-mask")
    assert ["hunter2" in said(name) for name in ("again", "kept", "too")] == [False, True, True]
    server.stop()
    (cli.folder / "misstep.duckdb.mask").unlink()
    assert "new stand-ins" in cli.import_rows([chats.row("restored")]).stderr
