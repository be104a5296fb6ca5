//! The optimizer's steps one by one, on one function.

use crate::egraph::NoSymbols;
use crate::egraph::matcher::Linked;
use crate::egraph::terms::Rewriter;
use crate::ir::symbols::{Symbol, SymbolTables};
use crate::ir::verify::verify;
use crate::ir::{BodyId, Error, Module, Regions};
use crate::ir_bridge::{Job, Steps};
use crate::pipeline::Optimizer;
use crate::pipeline::program::{Symbols, op_at};

/// The body of the first function, or other isolated symbol, called `name`.
pub fn function_body(module: &Module, name: &str) -> Option<BodyId> {
    let tables = SymbolTables::new(module);
    let named = tables.symbols().filter(|(_, symbol)| &*symbol.name == name);
    let body = |(_, symbol): (_, &Symbol)| match op_at(module, symbol.op).regions {
        Regions::Isolated(body) if symbol.inner.is_none() => Some(body),
        _ => None,
    };
    named.filter_map(body).next()
}

impl Optimizer {
    /// Builds the e-graph of one body, and hands it to `work` to saturate, question and extract.
    ///
    /// The module does not change: an extracted body is for the caller to put in its place. Nothing
    /// is assumed of the functions that the body calls.
    ///
    /// # Errors
    /// If the module is not valid, a rule cannot be used with it, or the body makes no graph.
    pub fn with_graph<T>(
        &self,
        module: &Module,
        body: BodyId,
        work: impl FnOnce(Steps) -> T,
    ) -> Result<T, Error> {
        verify(module)?;
        let no_graph = || Error::new("this body is empty, or is not one that satura optimizes");
        let (cx, symbols) = (&*module.context, Symbols::new(module));
        let code = module.bodies.get(body).ok_or_else(no_graph)?;
        let scope = symbols.tables.scope_of(body).ok_or_else(no_graph)?;
        let rules = Linked::new(self.rules(), cx)?;
        let job = Job {
            cx,
            rewriter: &|| Box::new(rules.rewriter()) as Box<dyn Rewriter>,
            cost: &*self.cost,
            symbols: &NoSymbols,
            target: &symbols.targets[scope.table],
            effort: self.effort,
            limits: self.limits,
            built_in: self.built_in,
            trace: self.trace,
            stop: &|| self.controls.is_cancelled(),
            observer: None,
        };
        let rewriter = rules.rewriter();
        Ok(work(Steps::build(&job, &rewriter, code).ok_or_else(no_graph)?))
    }
}
