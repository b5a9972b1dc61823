"""Where sets stop being built. The manual's page on high dimensions explains these."""

MAX_EAGER_DIMENSION = 8  # In so few, vertices and facets answer most questions fastest.
MAX_QUICK_PAIRS = 250_000  # of vertices, in a Minkowski sum that is built to answer them
MAX_QUICK_FACES = 5e7  # n points or rows in p dimensions can have about n^(p/2)

# Past these, building costs far more than a support function, so it waits until it is needed.
MAX_EAGER_SUM_DIMENSION = 3
MAX_EAGER_BOX_DIMENSION = 5
MAX_EAGER_CLOUD_DIMENSION = 5  # for a cloud whose faces may pass `MAX_QUICK_FACES`
