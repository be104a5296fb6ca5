//! Serializes the scalar vocabulary as numbers, through `#[serde(with = "number")]`.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

use crate::dialect::scalar::{Family, Flags, Operator};

pub(super) trait Numbered: Copy {
    fn number(self) -> u16;
    fn from_number(number: u16) -> Option<Self>;
}

impl Numbered for Operator {
    fn number(self) -> u16 {
        self as u16
    }

    fn from_number(number: u16) -> Option<Self> {
        Operator::ALL.get(usize::from(number)).copied()
    }
}

impl Numbered for Family {
    fn number(self) -> u16 {
        self as u16
    }

    fn from_number(number: u16) -> Option<Self> {
        Family::ALL.get(usize::from(number)).copied()
    }
}

impl Numbered for Flags {
    fn number(self) -> u16 {
        self.bits()
    }

    fn from_number(number: u16) -> Option<Self> {
        Flags::from_bits(number)
    }
}

pub(super) fn serialize<S: Serializer>(
    value: &impl Numbered,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_u16(value.number())
}

pub(super) fn deserialize<'de, T: Numbered, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    T::from_number(u16::deserialize(deserializer)?)
        .ok_or_else(|| D::Error::custom("no such number"))
}
