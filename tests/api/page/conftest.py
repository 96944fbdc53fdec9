import pytest

from tests.browser import PHONE, chromium, watched_page

ON_A_PHONE = {"viewport": PHONE, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def opened(browser, service, **options):
    with watched_page(browser, **options) as page:
        page.goto(service.url)
        yield page
        assert all(address.startswith((service.url, "data:", "blob:")) for address in page.requested)


@pytest.fixture
def page(browser, api):
    yield from opened(browser, api)


@pytest.fixture
def phone(browser, api):
    yield from opened(browser, api, **ON_A_PHONE)


@pytest.fixture
def phone_without_key(browser, guarded):
    yield from opened(browser, guarded, **ON_A_PHONE)
