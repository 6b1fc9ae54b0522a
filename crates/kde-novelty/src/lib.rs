//! Novelty detection by kernel density, with a calibrated false-alarm rate
