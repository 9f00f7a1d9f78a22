# For pull requests from this repository's own branches. A fork's gets no key here, and exits 4: see forks.yml.
# Dependabot's get only Dependabot secrets, so add the key there too.
name: relook
on:
  pull_request:
    # `edited` is what a move to another base sends. Do not skip the job on other edits: a skipped job counts as passed.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions:
  actions: read
  contents: read
  pull-requests: write
  security-events: write

concurrency:
  group: relook-review-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # The CLI that the base branch's config names. An "openai" agent needs none.
      - run: npm install --global @anthropic-ai/claude-code@2.1.358

      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          fetch-depth: 0
          persist-credentials: false

      - id: relook
        uses: OWNER/relook@COMMIT # Where you keep relook, at a commit that you trust.
        with:
          comment: true
          signing-key: ${{ secrets.RELOOK_SIGNING_KEY }} # Optional.
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      # Optional. It needs code scanning to be on.
      - if: ${{ !cancelled() && github.event_name == 'pull_request' && steps.relook.outputs.sarif != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.relook.outputs.sarif }}
          category: relook
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
