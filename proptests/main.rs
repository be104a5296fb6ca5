//! Property tests of the contract.

mod round_trip;
mod text;
