"""Parts of the paper's experiment. The product imports none of them."""
