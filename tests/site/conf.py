"""Sphinx's settings. It runs in the environment of requirements.txt, beside this file."""

from pathlib import Path

import yaml
from docutils import nodes

project = html_title = html_short_title = "nodeready.aws"
version = release = yaml.safe_load((Path(__file__).parents[2] / "galaxy.yml").read_text())["version"]
extensions = ["myst_parser", "sphinx_antsibull_ext"]
nitpicky = True
myst_heading_anchors = 4
smartquotes = False  # It would turn the two hyphens of a flag into a dash.
highlight_language = "YAML+Jinja"
pygments_style = "ansible"

html_theme = "sphinx_ansible_theme"
html_theme_options = {"topbar_links": {}, "show_rtd_ethical_ads": False, "show_extranav": False, "navigation_depth": 2}
templates_path = ["templates"]
html_static_path = ["static"]
html_search_scorer = str(Path(__file__).with_name("scorer.js"))
html_css_files = ["site.css"]
html_copy_source = html_use_index = html_show_copyright = html_show_sphinx = False

# The labels of Ansible's own manual that antsibull-docs refers to. Intersphinx would fetch them.
_ANSIBLE = {
    "action_plugins": "plugins/action.html",
    "ansible_configuration_settings": "reference_appendices/config.html",
    "common_return_values": "reference_appendices/common_return_values.html",
}


def _link_to_ansible(app, env, node, text):
    name = node["reftarget"]
    if node["reftype"] == "envvar" and name.startswith("ANSIBLE_CACHE_"):  # From the inventory plugin's cache options.
        page = f"{_ANSIBLE['ansible_configuration_settings']}#envvar-{name}"
    elif name in _ANSIBLE:
        page = _ANSIBLE[name]
        text = text if node["refexplicit"] else nodes.Text("Ansible's settings")
    else:
        return None
    return nodes.reference("", "", text, refuri=f"https://docs.ansible.com/projects/ansible/latest/{page}")


def _home(app, name, template, context, doctree):
    context["theme_documentation_home_url"] = context["pathto"]("index")


def setup(app):
    app.connect("missing-reference", _link_to_ansible)
    app.connect("html-page-context", _home)
