"""What a Table's rows and columns mean: which are samples, which are features, and which are neither."""
