//! Chooses one node for each needed class of a plain graph of classes and costs.
