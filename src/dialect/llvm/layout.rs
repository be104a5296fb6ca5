//! Sizes and member offsets of LLVM types, under a module's data layout.

use crate::dialect::Target;
use crate::ir::{Context, Type, TypeKind};

/// Deeper types have no known layout.
const MAX_DEPTH: u32 = 32;

/// How a type lies in memory.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The bytes that a store writes.
    pub size: u64,
    align: u64,
    members: Members,
}

#[derive(Clone, Debug)]
enum Members {
    None,
    Repeated(Box<Layout>),
    Fields(Vec<(u64, Layout)>),
}

impl Layout {
    /// The layout of a type, if the target fixes it.
    pub fn of(cx: &Context, target: &Target, ty: Type) -> Option<Layout> {
        let text = match cx.ty(ty) {
            TypeKind::Dialect(text) => return Reader { rest: text, target }.layout(0),
            _ => cx.show_type(ty),
        };
        Reader { rest: &text, target }.layout(0)
    }

    /// An array of `element` without an end.
    pub fn array_of(element: Layout) -> Layout {
        Layout { size: 0, align: element.align, members: Members::Repeated(element.into()) }
    }

    /// The bytes from one such value to the next in an array.
    pub fn stride(&self) -> u64 {
        self.size.next_multiple_of(self.align)
    }

    /// The layout of an array's elements.
    pub fn element(&self) -> Option<&Layout> {
        match &self.members {
            Members::Repeated(element) => Some(element),
            _ => None,
        }
    }

    /// The offset and the layout of an element or a field.
    pub fn member(&self, index: i64) -> Option<(i64, &Layout)> {
        match &self.members {
            Members::None => None,
            Members::Repeated(element) => {
                Some((index.checked_mul(element.stride().try_into().ok()?)?, element))
            }
            Members::Fields(fields) => {
                let (offset, field) = fields.get(usize::try_from(index).ok()?)?;
                Some(((*offset).try_into().ok()?, field))
            }
        }
    }
}

struct Reader<'a> {
    rest: &'a str,
    target: &'a Target,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn take(&mut self, wanted: fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let word;
        (word, self.rest) = text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()));
        word
    }

    fn layout(&mut self, depth: u32) -> Option<Layout> {
        self.eat("!llvm.");
        let layout = match self.take(|c| c.is_ascii_alphanumeric()) {
            _ if depth > MAX_DEPTH => return None,
            "array" => {
                self.expect("<")?;
                let count: u64 = self.take(|c| c.is_ascii_digit()).parse().ok()?;
                self.expect("x")?;
                let element = self.layout(depth + 1)?;
                self.expect(">")?;
                Layout { size: element.stride().checked_mul(count)?, ..Layout::array_of(element) }
            }
            "struct" => self.fields(depth)?,
            "ptr" if self.eat("<") => return None,
            scalar => {
                let (size, align) = self.target.scalar(scalar)?;
                Layout { size, align, members: Members::None }
            }
        };
        (layout.size < 1 << 48).then_some(layout)
    }

    fn fields(&mut self, depth: u32) -> Option<Layout> {
        self.expect("<")?;
        if self.eat("\"") {
            self.take(|c| c != '"');
            self.expect("\"")?;
            self.expect(",")?;
        }
        let packed = self.eat("packed");
        self.expect("(")?;
        let (mut fields, mut size, mut align) = (Vec::new(), 0u64, 1);
        while !self.eat(")") {
            let field = self.layout(depth + 1)?;
            let field_align = if packed { 1 } else { field.align };
            let offset = size.checked_next_multiple_of(field_align)?;
            (size, align) = (offset.checked_add(field.stride())?, align.max(field_align));
            fields.push((offset, field));
            self.eat(",");
        }
        self.expect(">")?;
        let size = size.checked_next_multiple_of(align)?;
        Some(Layout { size, align, members: Members::Fields(fields) })
    }
}
