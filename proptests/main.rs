//! Property tests of the contract.
