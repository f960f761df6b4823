"""One link to the lab, followed in Chromium and in Firefox. It rides on a test that has started Firefox already."""

from chromium import button

from workbench import follow, saved, unfold

LINK = "learn=lab&n=200&controls=3&methods=in_sample+dml&learner=forest&treatment_learner=boosting&replications=3"


def simulated_tables(page, firefox):
    """Each browser's table for a forest and boosting, at the full precision of the CSV download."""
    firefox.evaluate(f"location.hash = '{LINK}'")
    follow(page, LINK)
    firefox.click("button", "Run the simulation")
    button(page, "Run the simulation").click()
    page.locator(".status:visible", has_text="Finished 3").wait_for()
    unfold(page, "Copy or download")
    firefox.text(".status", "Finished 3")
    firefox.click("summary", "Copy or download")
    return saved(page, "Download CSV"), firefox.downloaded(lambda: firefox.click("button", "Download CSV"))[1]
