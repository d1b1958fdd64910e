mocks:
  pages: |
    README.md
    docs/cli.md
  check: Up to date
expect:
  prompts:
    check:
      - contains: Read README.md
      - contains: Read docs/cli.md
