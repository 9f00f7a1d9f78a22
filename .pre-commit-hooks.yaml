- id: relook-gate
  name: relook gate
  description: Stop a change that has not passed a review. Calls no model.
  entry: relook gate
  language: python
  pass_filenames: false
  # Otherwise a commit that only deletes files would skip it.
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
