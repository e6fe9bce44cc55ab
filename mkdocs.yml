site_name: logitshape
site_description: Find the form that makes each predictor linear in the logit.
strict: true
theme:
  name: readthedocs
  highlightjs: false

nav:
  - Getting started: index.md
  - Guides:
      - Curves from a raw table: guide-shapes.md
      - Choosing a preset and a criterion: guide-choosing.md
      - From assumptions to a validated model: guide-model.md
      - An exposure's dose-response: guide-dose-response.md
      - A prediction model, as TRIPOD asks: guide-prediction.md
      - Pipelines: guide-pipelines.md
      - Odds ratios and the HTML report: guide-report.md
      - Scorecards, reasons and monitoring: guide-credit.md
      - Plots: gallery.md
      - Export to JSON and SQL: export.md
      - Data that outgrows memory: guide-large-data.md
      - Coming from rms, Stata or SPSS: other-programs.md
      - Adding a transform or a backend: extending.md
  - Method:
      - The classic method: method.md
      - The extended and the adjusted search: method-extended.md
      - The shape model: method-shapes.md
  - Reference:
      - TransformSelector: selector.md
      - LogisticModel: model.md
      - Evaluation and validation: evaluation.md
      - Checking assumptions: assumptions.md
      - Effects, tests and risks: effects.md
      - The JSON format: json-format.md
      - API: api.md
  - Performance: performance.md
  - Architecture and contributing: architecture.md

validation:
  links:
    anchors: warn
  omitted_files: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            members_order: source
            filters: ["!^_"]
