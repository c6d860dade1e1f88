# The manual as a site: `zensical serve` shows it, and `zensical build` writes it to site/.
site_name: likelier
site_description: Bayesian analysis of yes/no outcomes, from your own file to a manuscript
use_directory_urls: false
exclude_docs: "*.py"

theme:
  font: false # The theme would otherwise fetch its fonts from Google.
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
extra_css: [theme/manual.css]
extra_javascript: [theme/manual.js]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub makes, so that a link works in the repository too.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home: index.md
  - Guides:
      - Getting started:
          - guides/install.md
          - guides/app.md
          - guides/tutorial.md
          - guides/ideas.md
          - guides/glossary.md
      - One job each:
          - guides/trial.md
          - guides/reanalysis.md
          - guides/observational.md
          - guides/review.md
          - guides/network.md
          - guides/accuracy.md
          - guides/design.md
          - guides/jags.md
          - guides/r.md
  - Reference:
      - Your data:
          - reference/files.md
          - reference/layouts.md
          - reference/exports.md
      - Trials and regression:
          - reference/compare.md
          - reference/one-arm.md
          - reference/logistic.md
          - reference/trials.md
          - reference/graphs.md
          - reference/planning.md
      - Reviews:
          - reference/meta.md
          - reference/reviews.md
          - reference/outcomes.md
          - reference/publication-bias.md
          - reference/control-risk.md
          - reference/summary-of-findings.md
          - reference/network.md
          - reference/accuracy.md
      - JAGS models:
          - reference/jags.md
          - reference/jags-language.md
          - reference/jags-scripts.md
          - reference/r.md
          - reference/model-evidence.md
      - In every analysis:
          - reference/priors.md
          - reference/decisions.md
          - reference/options.md
          - reference/app.md
      - Your manuscript:
          - reference/reports.md
          - reference/figures.md
          - reference/analysis-files.md
      - Programming:
          - reference/api.md
          - reference/json.md
          - reference/batches.md
  - Methods:
      - Trials and regression:
          - methods/two-arms.md
          - methods/priors.md
          - methods/logistic.md
          - methods/mixed-models.md
          - methods/graphs.md
          - methods/planning.md
      - Reviews:
          - methods/meta-analysis.md
          - methods/publication-bias.md
          - methods/control-risk.md
          - methods/frequentist.md
          - methods/network.md
          - methods/accuracy.md
      - JAGS models:
          - methods/samplers.md
          - methods/kernels.md
      - Evidence:
          - methods/validation.md
          - methods/calibration.md
          - methods/performance.md
      - Changing likelier:
          - methods/architecture.md
