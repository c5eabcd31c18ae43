site_name: skinoct
site_dir: build/manual
strict: true
# The site opens from a folder, with no server and no network. So it has no search, and no highlighting of code.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [manual.css]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks:
  - scripts/manual/hooks.py
markdown_extensions:
  - toc:
      permalink: true
      toc_depth: 2
plugins:
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}  # numpydoc checks the docstrings, in the tests
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Home: README.md
  - Getting started:
      - install.md
      - guide.md
      - tutorial.md
  - Doing a study:
      - formats.md
      - studies.md
      - review.md
      - declined.md
      - statistics.md
      - results.md
  - The measurements:
      - measurements.md
      - texture.md
      - flow.md
      - accuracy.md
  - The methods:
      - model.md
      - methods.md
      - training.md
      - simulator.md
      - speed.md
  - Reference:
      - glossary.md
      - reference/commands.md
      - reference/columns.md
      - api.md
      - reference/api.md
      - references.md
      - CHANGELOG.md
      - CONTRIBUTING.md
