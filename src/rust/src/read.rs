//! Typed access to the fields of an R list. Numbers are borrowed, not copied.

use crate::job::{Failure, Outcome};
use extendr_api::prelude::*;

/// A list's elements other than `NULL`, with the lists among them read likewise.
pub struct Fields(Vec<Field>);

struct Field {
    name: &'static str,
    value: Robj,
    nested: Option<Fields>,
}

fn malformed(name: &str) -> Failure {
    Failure::Request(format!("the field `{name}` is missing or has the wrong type"))
}

impl Fields {
    pub fn new(list: &Robj) -> Option<Self> {
        let field = |(name, value)| Field { name, nested: Self::new(&value), value };
        Some(Self(
            list.as_list()?.iter().filter(|(_, value)| !value.is_null()).map(field).collect(),
        ))
    }

    fn get<'a, T>(&'a self, name: &str, read: impl FnOnce(&'a Field) -> Option<T>) -> Outcome<T> {
        self.0.iter().find(|field| field.name == name).and_then(read).ok_or_else(|| malformed(name))
    }

    /// `read(name)`, unless the field is absent.
    pub fn optional<'a, T>(
        &'a self,
        name: &str,
        read: impl FnOnce(&'a Self, &str) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        self.get(name, Some).ok().map(|_| read(self, name)).transpose()
    }

    pub fn numbers(&self, name: &str) -> Outcome<&[f64]> {
        self.get(name, |field| field.value.as_real_slice())
    }

    pub fn number(&self, name: &str) -> Outcome<f64> {
        self.get(name, |field| f64::try_from(&field.value).ok())
    }

    pub fn count(&self, name: &str) -> Outcome<usize> {
        Ok(self.number(name)? as usize)
    }

    pub fn counts(&self, name: &str) -> Outcome<Vec<usize>> {
        let counts = self.get(name, |field| field.value.as_integer_slice())?;
        Ok(counts.iter().map(|&count| count as usize).collect())
    }

    pub fn flag(&self, name: &str) -> Outcome<bool> {
        self.get(name, |field| field.value.as_bool())
    }

    /// A flag that is off unless it is given.
    pub fn is_set(&self, name: &str) -> Outcome<bool> {
        Ok(self.optional(name, Self::flag)?.unwrap_or(false))
    }

    pub fn text(&self, name: &str) -> Outcome<String> {
        self.get(name, |field| field.value.as_str().map(String::from))
    }

    pub fn texts(&self, name: &str) -> Outcome<Vec<String>> {
        self.get(name, |field| field.value.as_string_vector())
    }

    pub fn list(&self, name: &str) -> Outcome<&Self> {
        self.get(name, |field| field.nested.as_ref())
    }

    pub fn lists(&self, name: &str) -> Outcome<Vec<&Self>> {
        self.get(name, |list| {
            list.nested.as_ref()?.0.iter().map(|field| field.nested.as_ref()).collect()
        })
    }

    /// A list of columns of numbers, or a matrix of them that has rows.
    pub fn columns(&self, name: &str) -> Outcome<Vec<&[f64]>> {
        self.get(name, |own| match &own.nested {
            Some(list) => list.0.iter().map(|field| field.value.as_real_slice()).collect(),
            None => Some(own.value.as_real_slice()?.chunks(own.value.nrows()).collect()),
        })
    }
}
