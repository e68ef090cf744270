include:
  - natron.minion
