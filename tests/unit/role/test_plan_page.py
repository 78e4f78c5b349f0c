from ansible_collections.nodeready.aws.plugins.module_utils._role.plan_page import plan_page

PLAN = {
    "name": "ci",
    "check_mode": True,
    "failure": "",
    "waiting": 0,
    "changes": [],
    "warnings": [],
    "unlisted": [],
    "diffs": [],
}


def test_the_clusters_text_stays_text():
    diff = {"after_header": "</summary><b>", "before": "a\n", "after": "````\n</details>\n"}
    page = plan_page([{**PLAN, "changes": ["@team *x*"], "diffs": [diff]}])
    assert "&lt;/summary&gt;&lt;b&gt;" in page and "`````diff\n-a\n+````\n+</details>\n`````" in page
    assert "- `@team` \\*x\\*" in page


def test_it_fits_a_comment_and_keeps_what_changes_in_place():
    new = [{"after_header": f"new {number}", "after": "a: b\n" * 1000} for number in range(500)]
    page = plan_page([{**PLAN, "diffs": [*new, {"after_header": "edited", "before": {"a": 1}, "after": {"a": 2}}]}] * 2)
    assert len(page) < 65_536 and page.count("-a: 1\n+a: 2") == 2 and "There is no room for" in page


def test_a_run_that_was_cut_short_or_has_failed_says_so():
    assert "2 tasks did not end" in plan_page([{**PLAN, "waiting": 2}])
    assert "It would fail" in plan_page([{**PLAN, "waiting": 2, "failure": "No."}])
