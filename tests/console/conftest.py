import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.console.browser import launch_options

# Far more than anything takes, as the machine may be busy.
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def chromium():
    options = launch_options()
    async with async_playwright() as playwright, await playwright.chromium.launch(**options) as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def page(chromium):
    """Any script error, and anything that the content security policy refuses, fails the test."""
    problems = []
    async with await chromium.new_context(viewport={"width": 1440, "height": 900}, timezone_id="UTC") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = await context.new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda line: problems.append(line.text) if "Content Security Policy" in line.text else None)
        yield page
    assert not problems
