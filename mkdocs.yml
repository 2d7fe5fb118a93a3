site_name: forgecore
use_directory_urls: false # so that site/index.html works without a server

nav:
  - Home: index.md
  - Install: install.md
  - Tutorial: tutorial.md
  - Running a study:
      - Command line: command-line.md
      - Input files: input-files.md
      - Text and values: values.md
      - Layouts and exports: layouts.md
      - Labels: labels.md
      - Preparation: preparation.md
      - Dependent samples: dependent-samples.md
      - Batches and depth: batches.md
      - New cohorts: new-cohorts.md
      - The report: report.md
      - Evaluation: evaluation.md
      - Gene lists: gene-lists.md
      - Clusters: clusters.md
      - Limits: limits.md
  - Models:
      - forgeNet: forgenet.md
      - CFNForest: cfnforest.md
      - Forests: forests.md
      - Elastic net: elastic-net.md
      - Known graphs: known-graphs.md
      - torch: torch.md
  - Benchmarks:
      - Running them: benchmarks.md
      - Accuracy: accuracy.md
      - Validity: validity.md
      - Papers: papers.md
      - Speed: speed.md
      - Scale: scale.md
      - Timings: timings.md
      - Ladder: ladder.md
  - Code:
      - API: api.md
      - Architecture: architecture.md

# With --strict, each warning fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # it would be fetched by each reader; Pygments colours the code instead

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false
