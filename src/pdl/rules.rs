//! A set of rules: read, checked and compiled once, for any number of modules.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::bytecode::{Compiler, Entry, Program};
use super::equation::{self, Equation, Meanings};
use super::files::Files;
use super::image::Image;
use super::natives::{Native, Natives};
use super::pattern::{Checked, Pattern};
use super::pdll::Reader;
use super::{builtin, check, dialect};
use crate::ir::{Context, Diagnostic, Dialects, Error, Module, Position, Severity, Source, Text};

#[derive(Clone, Debug)]
enum Meaning {
    /// Some op in the rule has no scalar meaning.
    Opaque,
    Equation(Box<Equation>),
    /// That of the built-in rule with this number, which is read from its text when it is asked for.
    BuiltIn(usize),
}

/// One rewrite rule.
#[derive(Clone, Debug)]
pub struct Rule {
    name: Text,
    source: Source,
    pub(super) offset: u32,
    meaning: Meaning,
    /// Of the rules that match a node, those of higher benefit are applied first.
    pub benefit: u16,
    /// Orders a user's rules of one benefit, so that their order in the files has no effect.
    pub(crate) fingerprint: u64,
    /// Whether it is marked `Explosive`. A built-in rule then runs only at maximal effort.
    pub explosive: bool,
    /// Whether it comes with satura.
    pub built_in: bool,
}

impl Rule {
    /// Its name; for a rule without one, `#` and its number among the rules of its file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it is written.
    pub fn position(&self) -> Position {
        self.source.position(self.offset as usize)
    }

    /// A message about the rule, with its place and source line.
    pub fn diagnostic(&self, severity: Severity, message: &str) -> Diagnostic {
        self.source.diagnostic(severity, self.offset as usize, message)
    }

    /// The rule as scalar terms, if every op in it has a known scalar meaning.
    pub fn equation(&self) -> Option<&Equation> {
        match &self.meaning {
            Meaning::Opaque => None,
            Meaning::Equation(equation) => Some(equation),
            Meaning::BuiltIn(number) => Rules::builtin_from_text().all().get(*number)?.equation(),
        }
    }
}

#[derive(Clone, Default)]
struct Compiled {
    files: Files,
    /// Those that name their ops.
    patterns: Vec<Pattern>,
    rules: Vec<Rule>,
    program: Program,
    warnings: Vec<Diagnostic>,
    skipped: usize,
}

/// Compiled rules. Cheap to clone; the default has none.
#[derive(Clone, Default)]
pub struct Rules(Arc<Compiled>);

impl Rules {
    /// A builder with no rules yet.
    pub fn builder() -> RulesBuilder {
        RulesBuilder::default()
    }

    /// The rules that come with satura.
    pub fn builtin() -> Rules {
        static BUILTIN: LazyLock<Rules> = LazyLock::new(|| Rules::builder().builtin().build());
        BUILTIN.clone()
    }

    pub(super) fn builtin_from_text() -> &'static Rules {
        static RULES: LazyLock<Rules> =
            LazyLock::new(|| Rules::builder().compile_builtin().build());
        &RULES
    }

    /// The rules of one file, which is PDLL unless its name ends in `.mlir`.
    ///
    /// # Errors
    /// If the file cannot be read, or a rule in it is wrong.
    pub fn load(path: &Path, include_dirs: &[PathBuf]) -> Result<Rules, Error> {
        let builder = Rules::builder().include_dirs(include_dirs);
        Ok(builder.file(path, &mut Dialects::default())?.build())
    }

    /// The rules in a PDLL text.
    ///
    /// # Errors
    /// If a rule is wrong.
    pub fn parse(pdll: &str) -> Result<Rules, Error> {
        let source = Source::new("<rules>", pdll);
        Ok(Rules::builder().source(source, &mut Dialects::default())?.build())
    }

    /// The rules, in the order in which they were read. A rule's number is its position.
    pub fn all(&self) -> &[Rule] {
        &self.0.rules
    }

    /// The rules, in the order in which they were read.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.all().iter()
    }

    /// What looked wrong when the rules were read.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// How many patterns were left out, each with a warning, because a native is missing.
    pub fn skipped(&self) -> usize {
        self.0.skipped
    }

    /// The bytecode, as text for people.
    pub fn disassembly(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = self.program().disassemble(&mut text, &|rule| self.all()[rule as usize].name());
        text
    }

    /// These rules, with each equation of a user's made one-way if it passes `is_one_way`.
    pub fn with_one_way(&self, is_one_way: &dyn Fn(&Equation) -> bool) -> Rules {
        let mut rules = self.clone();
        for (number, rule) in self.iter().enumerate().filter(|(_, rule)| !rule.built_in) {
            if rule.equation().is_some_and(|equation| !equation.one_way && is_one_way(equation)) {
                let compiled = Arc::make_mut(&mut rules.0);
                if let Meaning::Equation(equation) = &mut compiled.rules[number].meaning {
                    equation.one_way = true;
                }
                compiled.program.make_one_way(number as u32);
            }
        }
        rules
    }

    /// What the rule with this number was compiled from, if it names its ops.
    pub(crate) fn pattern(&self, number: u32) -> Option<&Pattern> {
        let (Compiled { files, patterns, .. }, rule) = (&*self.0, self.all().get(number as usize)?);
        patterns.iter().find(|Pattern { place, .. }| {
            place.offset == rule.offset && files.source(place.file).name() == rule.source.name()
        })
    }
    /// All the warnings about the rules, given the op facts of `cx`.
    pub(crate) fn check(&self, cx: &Context) -> Result<Vec<Diagnostic>, Error> {
        let Compiled { files, patterns, warnings, .. } = &*self.0;
        let mut warnings = warnings.clone();
        for pattern in patterns {
            let faults = check::against_facts(pattern, cx).map_err(|fault| files.error(&fault))?;
            let room = Error::MOST.saturating_sub(warnings.len());
            warnings.extend(
                faults
                    .iter()
                    .take(room)
                    .map(|fault| files.diagnostic(Severity::Warning, fault.place, &fault.message)),
            );
        }
        Ok(warnings)
    }

    pub(crate) fn program(&self) -> &Program {
        &self.0.program
    }
}

type NameTest = dyn Fn(&str) -> bool;

/// Gathers rules. Natives and include directories serve the files that are added after them.
#[derive(Default)]
pub struct RulesBuilder {
    files: Files,
    natives: Natives,
    keep: Option<Box<NameTest>>,
    /// For reading attributes and types, once a rule has any.
    context: Option<Context>,
    meanings: Meanings,
    patterns: Vec<Pattern>,
    compiler: Compiler,
    rules: Vec<Rule>,
    warnings: Vec<Diagnostic>,
    skipped: usize,
}

impl RulesBuilder {
    /// Adds directories in which `#include` looks.
    pub fn include_dirs(mut self, dirs: &[PathBuf]) -> Self {
        self.files.include_dirs.extend_from_slice(dirs);
        self
    }

    /// Lets rules call `function` as the native constraint or rewrite `name`.
    pub fn native<Arguments>(mut self, name: &str, function: impl Native<Arguments>) -> Self {
        self.natives.register(function.define(name));
        self
    }

    /// From now on, adds only the rules whose name passes `keep`.
    pub fn only(mut self, keep: impl Fn(&str) -> bool + 'static) -> Self {
        self.keep = Some(Box::new(keep));
        self
    }

    /// Adds the rules that come with satura.
    pub fn builtin(mut self) -> Self {
        let is_plain = self.rules.is_empty() && self.keep.is_none();
        let Some(Image { headings, program }) = is_plain.then(Image::load).flatten() else {
            return self.compile_builtin();
        };
        let sources: Vec<_> =
            builtin::RULES.iter().map(|&(name, text)| Source::new(name, text)).collect();
        self.rules.extend(headings.into_iter().enumerate().map(|(number, heading)| Rule {
            name: heading.name.into(),
            source: sources[heading.file].clone(),
            offset: heading.offset,
            meaning: Meaning::BuiltIn(number),
            benefit: heading.benefit,
            fingerprint: 0,
            explosive: heading.explosive,
            built_in: true,
        }));
        Self { compiler: Compiler::after(program), ..self }
    }

    fn compile_builtin(mut self) -> Self {
        let sources = builtin::RULES.iter().map(|&(name, text)| Source::new(name, text));
        let files: Vec<u32> = sources.map(|source| self.files.add(source)).collect();
        if let Err(fault) = self.read_pdll(&files, &mut Dialects::default(), true) {
            self.warnings.push(self.files.diagnostic(
                Severity::Warning,
                fault.place,
                &fault.message,
            ));
        }
        self
    }

    /// Adds the rules of a file, which is PDLL unless its name ends in `.mlir`. The ops of a user's
    /// `.td` files that it includes are added to `dialects`.
    ///
    /// # Errors
    /// If the file cannot be read, or a rule in it is wrong.
    pub fn file(mut self, path: &Path, dialects: &mut Dialects) -> Result<Self, Error> {
        let file = self.files.open(path).map_err(Error::new)?;
        self.read(file, dialects)
    }

    /// [`file`](Self::file), for text that is in memory.
    ///
    /// # Errors
    /// If a rule is wrong.
    pub fn source(mut self, source: Source, dialects: &mut Dialects) -> Result<Self, Error> {
        let file = self.files.add(source);
        self.read(file, dialects)
    }

    /// The compiled rules.
    pub fn build(self) -> Rules {
        let RulesBuilder { files, patterns, compiler, rules, warnings, skipped, .. } = self;
        Rules(Arc::new(Compiled {
            files,
            patterns,
            rules,
            program: compiler.finish(),
            warnings,
            skipped,
        }))
    }

    fn read(mut self, file: u32, dialects: &mut Dialects) -> Result<Self, Error> {
        let source = self.files.source(file).clone();
        let before = self.rules.len() + self.skipped;
        let outcome = if source.name().ends_with(".mlir") {
            let module = Module::read(source.clone(), Dialects::default())?;
            dialect::patterns(&module, file)
                .and_then(|patterns| self.add_all(patterns, dialects, false))
        } else {
            self.read_pdll(&[file], dialects, false)
        };
        outcome.map_err(|fault| self.files.error(&fault))?;
        if self.rules.len() + self.skipped == before && self.keep.is_none() {
            self.warnings.push(source.diagnostic(Severity::Warning, 0, "this file has no pattern"));
        }
        Ok(self)
    }

    fn read_pdll(&mut self, files: &[u32], dialects: &mut Dialects, built_in: bool) -> Checked<()> {
        let mut reader = Reader::new(&mut self.files, dialects);
        let patterns = files.iter().map(|&file| reader.read(file)).collect::<Checked<Vec<_>>>()?;
        patterns.into_iter().try_for_each(|patterns| self.add_all(patterns, dialects, built_in))
    }

    fn add_all(
        &mut self,
        patterns: Vec<Pattern>,
        dialects: &Dialects,
        built_in: bool,
    ) -> Checked<()> {
        (1..)
            .zip(patterns)
            .try_for_each(|(ordinal, pattern)| self.add(pattern, ordinal, dialects, built_in))
    }

    fn add(
        &mut self,
        pattern: Pattern,
        ordinal: usize,
        dialects: &Dialects,
        built_in: bool,
    ) -> Checked<()> {
        let mut rule = Rule {
            name: pattern.name.clone().unwrap_or_else(|| format!("#{ordinal}").into()),
            source: self.files.source(pattern.place.file).clone(),
            offset: pattern.place.offset,
            meaning: Meaning::Opaque,
            benefit: pattern.benefit,
            fingerprint: if built_in { 0 } else { pattern.fingerprint() },
            explosive: false,
            built_in,
        };
        if self.keep.as_ref().is_some_and(|keep| !keep(&rule.name)) {
            return Ok(());
        }
        if !built_in && let Some(reason) = self.natives.missing(&pattern) {
            let message = format!("the pattern `{}` is skipped: {reason}", rule.name);
            self.warnings.push(rule.diagnostic(Severity::Warning, &message));
            self.skipped += 1;
            return Ok(());
        }
        let number = self.rules.len() as u32;
        if equation::uses_vocabulary(&pattern) {
            let (equation, explosive) = equation::from_vocabulary(&pattern)?;
            let entry = match (built_in, explosive) {
                (false, _) => Entry::Exploring,
                (true, true) => Entry::Explosive,
                (true, false) => Entry::Scalar,
            };
            self.compiler.add_equation(number, &equation, entry);
            (rule.meaning, rule.explosive) = (Meaning::Equation(Box::new(equation)), explosive);
        } else if let Some(equation) = self.add_named_ops(number, pattern, dialects)? {
            rule.meaning = Meaning::Equation(Box::new(equation));
        }
        self.rules.push(rule);
        Ok(())
    }

    /// Compiles a pattern that names its ops, and gives its equation if it has one.
    fn add_named_ops(
        &mut self,
        number: u32,
        mut pattern: Pattern,
        dialects: &Dialects,
    ) -> Checked<Option<Equation>> {
        let cx = self.context.get_or_insert_with(|| Context::new(Dialects::default()));
        check::sorts(&pattern)?;
        check::respell_literals(&mut pattern, cx)?;
        let equation = equation::from_spelled_ops(&pattern, cx, &self.natives, &mut self.meanings);
        match &equation {
            Some((equation, true)) if equation.tests_integer_flags() => {
                self.compiler.add_equation(number, equation, Entry::Exploring);
            }
            _ => {
                self.compiler.add_pattern(number, &pattern, &self.natives, dialects)?;
                self.patterns.push(pattern);
            }
        }
        Ok(equation.map(|found| found.0))
    }
}
