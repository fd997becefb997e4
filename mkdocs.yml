site_name: tile2cu
site_dir: build/site
use_directory_urls: false
exclude_docs: site/
not_in_nav: source/
hooks: [docs/site/hooks.py]
plugins:
  - search: {separator: '[\s\-,:!=\[\]()<>"`/]+|\.(?!\d)'}
extra_css: [wide.css]
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
nav:
  - Home: index.md
  - install.md
  - Tutorial:
      - Start: tutorial.md
      - tutorial/vector-addition.md
      - tutorial/softmax.md
      - tutorial/matmul.md
      - tutorial/explain.md
      - tutorial/tuning.md
      - tutorial/attention.md
      - tutorial/images.md
      - tutorial/pytorch.md
  - Guides:
      - migrating.md
      - tile-sizes.md
      - images.md
      - debugging.md
      - tuning.md
      - python.md
      - exports.md
      - cmake.md
      - blackwell.md
  - Reference:
      - language.md
      - "ct:: names": reference/ct.md
      - "tx:: names": reference/tx.md
      - rounding.md
      - memory-model.md
      - scheduling.md
      - launching.md
      - command-line.md
      - flags.md
      - emulator.md
      - glossary.md
      - performance.md
      - source/CHANGELOG.md
  - Development:
      - source/CONTRIBUTING.md
      - architecture.md
      - testing.md
