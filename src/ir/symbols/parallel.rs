//! Runs a job on many bodies, on rayon's threads if that repays starting them.

use rayon::prelude::*;

use crate::ir::{BodyId, Module};

/// The number of ops from which a pass that only looks at each op is worth sharing out.
const WORTH_THREADS: usize = 10_000;

/// The result of `job` for each of `bodies`, in order. Each thread's jobs share one `start()`.
pub(crate) fn map_bodies<S, T: Send>(
    module: &Module,
    bodies: &[BodyId],
    start: impl Fn() -> S + Sync + Send,
    job: impl Fn(&mut S, BodyId) -> T + Sync + Send,
) -> Vec<T> {
    let ops: usize = bodies.iter().map(|&body| module.bodies[body].op_count()).sum();
    if ops < WORTH_THREADS || bodies.len() < 2 {
        let mut state = start();
        return bodies.iter().map(|&body| job(&mut state, body)).collect();
    }
    bodies.par_iter().map_init(start, |state, &body| job(state, body)).collect()
}
