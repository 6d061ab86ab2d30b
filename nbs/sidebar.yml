# The site's pages, in reading order. A test checks that every notebook is here.
website:
  sidebar:
    contents:
      - text: Home
        href: index.ipynb
      - section: "Guides"
        contents:
          - guides/estimate.ipynb
          - guides/unseen.ipynb
          - guides/run_a_model.ipynb
          - guides/reproduce.ipynb
          - guides/add_a_method.ipynb
      - section: "AEBench, reproduced"
        contents:
          - papers/datasets.ipynb
          - papers/rq1.ipynb
          - papers/rq2.ipynb
          - papers/rq3.ipynb
          - papers/verdicts.ipynb
          - guides/large_models.ipynb
          - papers/beyond.ipynb
      - section: "KnowSum, reproduced"
        contents:
          - papers/knowledge.ipynb
          - papers/retrieval.ipynb
          - papers/diversity.ipynb
          - papers/holdout.ipynb
      - guides/differences.ipynb
      - section: "Benchmarks"
        contents:
          - guides/accuracy.ipynb
          - guides/counts.ipynb
          - guides/speed.ipynb
      - section: "Reference"
        contents:
          - guides/interface.ipynb
          - guides/formats.ipynb
          - guides/formulas.ipynb
      - section: "The library"
        contents:
          - section: "Records and answers"
            contents:
              - api/records/table.ipynb
              - api/records/evidence.ipynb
              - api/records/labels.ipynb
              - api/records/grading.ipynb
              - api/records/tokens.ipynb
              - api/records/gold.ipynb
              - api/records/answers.ipynb
          - section: "Files and logs"
            contents:
              - api/records/files.ipynb
              - api/records/text.ipynb
              - api/records/delimited.ipynb
              - api/records/bulk.ipynb
              - api/records/columns.ipynb
              - api/records/limits.ipynb
              - api/records/harness.ipynb
              - api/records/completions.ipynb
              - api/records/answering.ipynb
              - api/records/api_logs.ipynb
              - api/records/writing.ipynb
              - api/records/store.ipynb
          - section: "Studies"
            contents:
              - api/records/study.ipynb
              - api/records/public.ipynb
              - api/records/series.ipynb
              - api/records/download.ipynb
              - api/records/bundle.ipynb
          - section: "AEBench's methods"
            contents:
              - api/capability/items.ipynb
              - api/capability/splits.ipynb
              - api/capability/base.ipynb
              - api/capability/direct.ipynb
              - api/capability/features.ipynb
              - api/capability/regressors.ipynb
              - api/capability/meta.ipynb
              - api/capability/baselines.ipynb
              - api/capability/methods.ipynb
              - api/capability/protocol.ipynb
              - api/capability/intervals.ipynb
          - section: "Our estimate of accuracy"
            contents:
              - api/capability/outlook.ipynb
              - api/capability/balance.ipynb
              - api/capability/shape.ipynb
              - api/capability/rules.ipynb
              - api/capability/guesses.ipynb
              - api/capability/belief.ipynb
              - api/capability/calibration.ipynb
              - api/capability/likeness.ipynb
              - api/capability/default.ipynb
              - api/capability/agreement.ipynb
              - api/capability/labelled.ipynb
              - api/capability/picking.ipynb
              - api/capability/variations.ipynb
              - api/capability/lessons.ipynb
              - api/capability/fitting.ipynb
          - section: "estimate and suggest"
            contents:
              - api/capability/estimation.ipynb
              - api/capability/judging.ipynb
              - api/capability/grouping.ipynb
              - api/capability/grounds.ipynb
              - api/capability/mixups.ipynb
              - api/capability/result.ipynb
              - api/capability/suggestion.ipynb
              - api/capability/page.ipynb
          - section: "Estimators of the unseen"
            contents:
              - api/knowsum/spectra.ipynb
              - api/knowsum/samples.ipynb
              - api/knowsum/smoothing.ipynb
              - api/knowsum/chao.ipynb
              - api/knowsum/pitman_yor.ipynb
              - api/knowsum/posterior.ipynb
              - api/knowsum/forecasts.ipynb
              - api/knowsum/estimation.ipynb
              - api/knowsum/result.ipynb
              - api/knowsum/page.ipynb
              - api/knowsum/study.ipynb
          - section: "From replies to items"
            contents:
              - api/knowsum/items.ipynb
              - api/knowsum/lists.ipynb
              - api/knowsum/names.ipynb
              - api/knowsum/matching.ipynb
              - api/knowsum/catalogues.ipynb
              - api/knowsum/clustering.ipynb
              - api/knowsum/wikipedia.ipynb
              - api/knowsum/questions.ipynb
              - api/knowsum/boolean.ipynb
              - api/knowsum/search.ipynb
              - api/knowsum/pubmed.ipynb
              - api/knowsum/web.ipynb
          - section: "Running a model"
            contents:
              - api/collect/tasks.ipynb
              - api/collect/suite.ipynb
              - api/collect/task_file.ipynb
              - api/collect/runner.ipynb
              - api/collect/journal.ipynb
              - api/collect/sampling.ipynb
              - api/collect/replies.ipynb
              - api/collect/retrieval.ipynb
              - api/collect/backend.ipynb
              - api/collect/loading.ipynb
              - api/collect/local.ipynb
              - api/collect/encoding.ipynb
              - api/collect/decoding.ipynb
              - api/collect/batch.ipynb
              - api/collect/caches.ipynb
              - api/collect/rereading.ipynb
              - api/collect/drawing.ipynb
              - api/collect/tuning.ipynb
              - api/collect/server.ipynb
              - api/collect/client.ipynb
              - api/collect/threads.ipynb
              - api/collect/cluster.ipynb
          - section: "Tables and figures"
            contents:
              - api/report/driver.ipynb
              - api/report/run.ipynb
              - api/report/published.ipynb
              - api/report/summary.ipynb
              - api/report/overview.ipynb
              - api/report/single.ipynb
              - api/report/combined.ipynb
              - api/report/shift.ipynb
              - api/report/claims.ipynb
              - api/report/verdicts.ipynb
              - api/report/trials.ipynb
              - api/report/rivals.ipynb
              - api/report/beyond.ipynb
              - api/report/beyond_plots.ipynb
              - api/report/counts.ipynb
              - api/report/count_plots.ipynb
              - api/report/matcher.ipynb
              - api/report/holdout.ipynb
              - api/report/holdout_plots.ipynb
              - api/report/plateau.ipynb
              - api/report/plots.ipynb
              - api/report/text.ipynb
          - section: "The package"
            contents:
              - api/package.ipynb
              - api/cli.ipynb
              - api/plugins.ipynb
              - api/errors.ipynb
              - api/resources.ipynb
              - api/page.ipynb
      - contributing.ipynb
