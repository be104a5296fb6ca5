//! TableGen's records, read from its JSON dump. A field that is unset or missing reads as empty.

use serde_json::{Map, Value};

/// All the records of a dump.
pub(super) struct Records(Map<String, Value>);

/// One `def`.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub all: &'a Records,
    fields: &'a Value,
}

impl Records {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json).map(Self)
    }

    /// The records that derive from `class`.
    pub fn instances_of(&self, class: &str) -> impl Iterator<Item = Record<'_>> {
        let names = self.0.get("!instanceof").and_then(|index| index[class].as_array());
        names.into_iter().flatten().filter_map(|name| self.named(name))
    }

    fn named(&self, name: &Value) -> Option<Record<'_>> {
        Some(Record { all: self, fields: self.0.get(name.as_str()?)? })
    }
}

impl<'a> Record<'a> {
    /// Whether the record derives from `class`.
    pub fn is(self, class: &str) -> bool {
        self.texts("!superclasses").any(|name| name == class)
    }

    pub fn name(self) -> &'a str {
        self.text("!name")
    }

    pub fn is_anonymous(self) -> bool {
        self.fields["!anonymous"] == true
    }

    pub fn text(self, field: &str) -> &'a str {
        self.fields[field].as_str().unwrap_or("").trim()
    }

    /// A string with the spaces around it.
    pub fn verbatim(self, field: &str) -> Option<&'a str> {
        self.fields[field].as_str()
    }

    pub fn int(self, field: &str) -> Option<i64> {
        self.fields[field].as_i64()
    }

    pub fn def(self, field: &str) -> Option<Self> {
        self.all.named(&self.fields[field]["def"])
    }

    pub fn texts(self, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        items(&self.fields[field]).filter_map(Value::as_str)
    }

    pub fn defs(self, field: &str) -> impl Iterator<Item = Self> + use<'a> {
        items(&self.fields[field]).filter_map(move |item| self.all.named(&item["def"]))
    }

    /// The arguments of a dag that are records, each with its name.
    pub fn dag(self, field: &str) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        items(&self.fields[field]["args"]).filter_map(move |pair| {
            Some((pair[1].as_str().unwrap_or(""), self.all.named(&pair[0]["def"])?))
        })
    }

    /// How many arguments a dag has, of any kind.
    pub fn dag_len(self, field: &str) -> usize {
        items(&self.fields[field]["args"]).count()
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
