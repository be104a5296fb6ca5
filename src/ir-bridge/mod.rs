//! Regions into an e-graph, and the chosen nodes back out.
