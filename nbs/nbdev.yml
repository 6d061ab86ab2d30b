project:
  output-dir: _docs

website:
  title: "aebench"
  site-url: "/"
  description: "Estimate a language model's accuracy on unlabelled data, and how much it knows and has not said"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
