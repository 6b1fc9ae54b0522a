//! Plug-in Bayes classification from kernel density estimates
