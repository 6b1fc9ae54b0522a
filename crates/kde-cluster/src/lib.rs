//! Clusters and contours from the level sets of a kernel density estimate
