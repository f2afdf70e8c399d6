"""Builds the manual as a site: sphinx-build -W docs site"""

project = "jaxrec"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
extensions += ["sphinxcontrib.mermaid"]
html_theme = "furo"
html_title = "jaxrec"
# The pages are Markdown as GitHub renders it, and docstrings put code between single backticks.
myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["mermaid"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
