tables:
  - customers
  - orders
