"""Parts of the benchmarks. The product imports none of them."""
