//! Fast kernel density estimation with a relative error bound that holds in the far tails
