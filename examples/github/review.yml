# For pull requests from this repository's own branches. A fork's gets no key here, and exits 4: see forks.yml.
name: relook
on: pull_request

permissions:
  actions: read
  contents: read
  pull-requests: write
  security-events: write

concurrency:
  group: relook-${{ github.event.pull_request.number }}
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
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      - id: relook
        uses: OWNER/relook@COMMIT # Where you keep relook, at a commit that you trust.
        with:
          comment: true
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      # Optional. It needs code scanning to be on.
      - if: ${{ !cancelled() && steps.relook.outputs.sarif != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.relook.outputs.sarif }}
          category: relook
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
