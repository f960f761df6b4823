"""How the rows came to be, and the folds, shuffles and covariances that follow from that."""
