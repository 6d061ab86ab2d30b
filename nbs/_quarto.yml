project:
  type: website

format:
  html:
    theme: [default, styles.scss]
    toc: true
    toc-depth: 2
    # Browsers draw MathML themselves, so the site loads nothing from elsewhere.
    html-math-method: mathml
    lightbox: true
    # Any earlier, Quarto would drop the filter's classes from some tables.
    filters: [{ path: prose_cells.lua, at: post-render }]
    highlight-style: github
    grid:
      sidebar-width: 280px
      body-width: 920px
      margin-width: 200px

website:
  page-navigation: true
  bread-crumbs: false
  search:
    location: navbar
    type: overlay
  navbar:
    background: primary
    collapse: false
  sidebar:
    style: docked
    collapse-level: 1

metadata-files: [nbdev.yml, sidebar.yml]
