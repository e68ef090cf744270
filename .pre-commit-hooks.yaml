- id: natron-check
  name: natron check
  description: Find the faults of a Salt state tree, with no minion and no change.
  language: python
  entry: natron check
  args: [--file-root, .]
  # A fault may lie in a file that did not change, such as one that requires a renamed state.
  pass_filenames: false
  always_run: true
