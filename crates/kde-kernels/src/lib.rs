//! Radial smoothing kernels, normalised in any dimension, with log values and exact sampling
