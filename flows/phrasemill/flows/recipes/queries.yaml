# From a query log to new queries. Every other query recipe starts from this one.
flow: queries
cleaning:
  split: {dev: 0.03, max_dev: 5000, test: 0.1, max_test: 10000}
privacy: {canaries: 18}
