site_name: logitshape
site_description: Find the form that makes each predictor linear in the logit.
strict: true
theme:
  name: readthedocs
  highlightjs: false

nav:
  - Getting started: index.md
  - Fit a model:
      - Curves from a raw table: guide-shapes.md
      - From assumptions to a validated model: guide-model.md
      - Choosing a preset and a criterion: guide-choosing.md
      - Pipelines: guide-pipelines.md
      - Data that outgrows memory: guide-large-data.md
  - Finish a job:
      - An exposure's dose-response: guide-dose-response.md
      - A prediction model, as TRIPOD asks: guide-prediction.md
      - Scorecards, reasons and monitoring: guide-credit.md
      - Odds ratios and the HTML report: guide-report.md
      - Plots: gallery.md
      - Export to JSON and SQL: export.md
  - Method:
      - The classic method: method.md
      - The extended and the adjusted search: method-extended.md
      - ShapeModel: method-shapes.md
  - Reference:
      - TransformSelector: selector.md
      - LogisticModel: model.md
      - Effects, tests and risks: effects.md
      - Evaluation and validation: evaluation.md
      - Checking assumptions: assumptions.md
      - Coming from rms, Stata or SPSS: other-programs.md
      - The JSON format: json-format.md
      - API: api.md
  - The project:
      - Comparison: comparison.md
      - Performance: performance.md
      - Adding a transform or a backend: extending.md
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
