//! Typed access to the fields of an R list. Numbers are borrowed, not copied.

use crate::job::{Failure, Outcome};
use extendr_api::prelude::*;

pub struct Fields(Vec<(&'static str, Robj)>);

fn malformed(name: &str) -> Failure {
    Failure::Request(format!("the field `{name}` is missing or has the wrong type"))
}

impl Fields {
    pub fn new(list: &Robj) -> Outcome<Self> {
        let list = list.as_list().ok_or_else(|| malformed("list"))?;
        Ok(Self(list.iter().filter(|(_, value)| !value.is_null()).collect()))
    }

    fn get(&self, name: &str) -> Outcome<&Robj> {
        let field = self.0.iter().find(|(key, _)| *key == name);
        field.map(|(_, value)| value).ok_or_else(|| malformed(name))
    }

    /// `read(name)`, unless the field is absent or `NULL`.
    pub fn optional<'a, T>(
        &'a self,
        name: &str,
        read: impl FnOnce(&'a Self, &str) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        self.get(name).ok().map(|_| read(self, name)).transpose()
    }

    pub fn numbers(&self, name: &str) -> Outcome<&[f64]> {
        self.get(name)?.as_real_slice().ok_or_else(|| malformed(name))
    }

    pub fn number(&self, name: &str) -> Outcome<f64> {
        f64::try_from(self.get(name)?).map_err(|_| malformed(name))
    }

    pub fn count(&self, name: &str) -> Outcome<usize> {
        Ok(self.number(name)? as usize)
    }

    pub fn counts(&self, name: &str) -> Outcome<Vec<usize>> {
        let counts = self.get(name)?.as_integer_slice().ok_or_else(|| malformed(name))?;
        Ok(counts.iter().map(|&count| count as usize).collect())
    }

    pub fn text(&self, name: &str) -> Outcome<String> {
        self.texts(name)?.pop().ok_or_else(|| malformed(name))
    }

    pub fn texts(&self, name: &str) -> Outcome<Vec<String>> {
        self.get(name)?.as_string_vector().ok_or_else(|| malformed(name))
    }

    pub fn list(&self, name: &str) -> Outcome<Self> {
        Self::new(self.get(name)?)
    }

    pub fn lists(&self, name: &str) -> Outcome<Vec<Self>> {
        self.list(name)?.0.iter().map(|(_, value)| Self::new(value)).collect()
    }

    /// Every field, as columns of numbers.
    pub fn columns(&self) -> Outcome<Vec<&[f64]>> {
        self.0
            .iter()
            .map(|(name, value)| value.as_real_slice().ok_or_else(|| malformed(name)))
            .collect()
    }
}
