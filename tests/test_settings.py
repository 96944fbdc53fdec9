import os
import re
from pathlib import Path

import pytest

from fitdoctor.schemas.errors import InputError
from fitdoctor.settings import Settings, load_settings

DOCS = Path(__file__).parents[1] / "docs" / "operations.md"


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FITDOCTOR_")]:
        monkeypatch.delenv(name)


def test_the_docs_list_every_setting_with_its_default():
    documented = dict(re.findall(r"^\| `FITDOCTOR_(\w+)` \| (.*?) \|", DOCS.read_text(encoding="utf-8"), re.MULTILINE))
    assert set(documented) == {name.upper() for name in Settings.model_fields}
    for name, field in Settings.model_fields.items():
        if field.default_factory is None:
            assert documented[name.upper()] == (f"`{field.default}`" if field.default else "none"), name


def test_an_option_wins_over_the_environment(monkeypatch):
    monkeypatch.setenv("FITDOCTOR_PORT", "9000")
    assert (load_settings().port, load_settings(port=9001).port) == (9000, 9001)


@pytest.mark.parametrize(
    "written",
    [
        "https://a.example,http://b.example:81",
        "HTTPS://A.example:443/ http://b.example:81",
        '["https://a.example", "http://b.example:81"]',
    ],
)
def test_origins_are_kept_as_browsers_send_them(monkeypatch, written):
    monkeypatch.setenv("FITDOCTOR_CORS_ORIGINS", written)
    assert load_settings().cors_origins == ("https://a.example", "http://b.example:81")


def test_a_key_from_a_file_loses_its_newline():
    assert load_settings(api_key="key\n").api_key.get_secret_value() == "key"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PORT", "http"),
        ("CORS_ORIGINS", "a.example"),
        ("ALLOWED_HOSTS", "a.example/fitdoctor"),
        ("API_KEY", "sécret"),
        ("DATABASE_URL", "mysql://me:sécret@db/a"),
    ],
)
def test_a_wrong_setting_is_named_and_a_secret_is_not_shown(monkeypatch, name, value):
    monkeypatch.setenv(f"FITDOCTOR_{name}", value)
    with pytest.raises(InputError, match=f"^FITDOCTOR_{name}: ") as raised:
        load_settings()
    assert "sécret" not in str(raised.value)
