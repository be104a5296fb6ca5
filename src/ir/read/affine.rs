//! Reads affine maps, affine sets and strided layouts.
//!
//! They stay text, but in MLIR's own spacing and with its names (`d0`, `s0`), so that two spellings
//! of one layout give one type.

use std::fmt::Write;

use ahash::AHashMap;

use super::{Parsed, Reader, fail};

/// What MLIR calls each dimension and symbol, by the name that it has here.
type Variables<'a> = AHashMap<&'a str, String>;

/// The identity map of `rank` dimensions.
pub(super) fn identity(rank: usize) -> String {
    let dimensions = (0..rank).map(|n| format!("d{n}")).collect::<Vec<_>>().join(", ");
    format!("affine_map<({dimensions}) -> ({dimensions})>")
}

impl<'a> Reader<'a> {
    /// What stands in `affine_map<...>`, or else in `affine_set<...>`.
    pub fn affine(&mut self, is_map: bool) -> Parsed<String> {
        let mut out = String::from(if is_map { "affine_map<" } else { "affine_set<" });
        let mut variables = Variables::new();
        self.variables(*b"(d)", &mut variables, &mut out)?;
        if self.cursor.peek() == b'[' {
            self.variables(*b"[s]", &mut variables, &mut out)?;
        }
        let arrow = if is_map { "->" } else { ":" };
        self.cursor.expect_token(arrow)?;
        out.extend([" ", arrow, " ("]);
        let mut separator = "";
        self.list(b'(', b')', &mut |this| {
            out.push_str(std::mem::replace(&mut separator, ", "));
            this.expression(&variables, &mut out)?;
            if is_map {
                return Ok(());
            }
            let Some(relation) = b"<>=".iter().find(|&&byte| this.cursor.eat(byte)) else {
                return this.cursor.expected("'==', '>=' or '<='");
            };
            this.cursor.expect(b'=')?;
            _ = write!(out, " {}= ", *relation as char);
            this.expression(&variables, &mut out)
        })?;
        Ok(out + ")>")
    }

    fn variables(
        &mut self,
        [open, letter, close]: [u8; 3],
        variables: &mut Variables<'a>,
        out: &mut String,
    ) -> Parsed<()> {
        let mut names = Vec::new();
        self.list(open, close, &mut |this| {
            let (start, name) = (this.cursor.at, this.cursor.word("a name")?);
            let standard = format!("{}{}", letter as char, names.len());
            names.push(standard.clone());
            match variables.insert(name, standard) {
                Some(_) => fail(start, format_args!("'{name}' is declared twice")),
                None => Ok(()),
            }
        })?;
        if open == b'(' || !names.is_empty() {
            _ = write!(out, "{}{}{}", open as char, names.join(", "), close as char);
        }
        Ok(())
    }

    /// Precedence does not matter to a copy, so operands and operators simply alternate.
    fn expression(&mut self, variables: &Variables, out: &mut String) -> Parsed<()> {
        let cursor = &mut self.cursor;
        let mut depth = 0usize;
        loop {
            while let byte @ (b'(' | b'-') = cursor.peek() {
                cursor.eat(byte);
                out.push(byte as char);
                depth += usize::from(byte == b'(');
            }
            if cursor.peek().is_ascii_digit() {
                _ = write!(out, "{}", cursor.integer()?);
            } else {
                let (start, name) = (cursor.at, cursor.word("an affine expression")?);
                match variables.get(name) {
                    Some(standard) => out.push_str(standard),
                    None => return fail(start, format_args!("'{name}' is not declared")),
                }
            }
            while depth > 0 && cursor.eat(b')') {
                out.push(')');
                depth -= 1;
            }
            let operators = ["+", "-", "*", "floordiv", "ceildiv", "mod"];
            match operators.into_iter().find(|operator| cursor.eat_token(operator)) {
                Some(operator) => out.extend([" ", operator, " "]),
                None if depth == 0 => return Ok(()),
                None => return cursor.expected("')'"),
            }
        }
    }

    /// What stands in `strided<...>`.
    pub(super) fn strided(&mut self) -> Parsed<String> {
        let mut strides = Vec::new();
        self.list(b'[', b']', &mut |this| this.stride().map(|stride| strides.push(stride)))?;
        let mut out = format!("strided<[{}]", strides.join(", "));
        if self.cursor.eat(b',') {
            self.cursor.expect_token("offset")?;
            self.cursor.expect(b':')?;
            let offset = self.stride()?;
            if offset != "0" {
                out.extend([", offset: ", &offset]);
            }
        }
        Ok(out + ">")
    }

    fn stride(&mut self) -> Parsed<String> {
        Ok(if self.cursor.eat(b'?') { "?".into() } else { self.cursor.integer()?.to_string() })
    }
}
