//! The t and skew-normal families from their settings, and what they report.

use super::{Shape, Shaped, Skewed};
use crate::component::Component;
use crate::component::gaussian::{Specification, Strictness, UnknownStructure};
use crate::data::Data;
use crate::spec::{Family, Parameter, Range};
use std::f64::consts::PI;

impl Family for Skewed {
    type Settings = Shape;

    fn build(
        shape: &Shape,
        code: &str,
        strictness: Strictness,
        data: &Data,
    ) -> Result<Self, UnknownStructure> {
        let specification = Specification::named(code, data.variable_count())?;
        Ok(Self::new(*shape, Specification { strictness, ..specification }, data))
    }

    fn parameters(&self) -> Vec<Parameter> {
        let mut parameters = self.gaussian.parameters();
        for parameter in &mut parameters {
            parameter.kind = if parameter.kind == "mean" { "location" } else { "scale" };
        }
        if self.shape == Shape::Tail {
            parameters.push(Parameter {
                variables: Vec::new(),
                ..Parameter::new("df", Range::Positive, 0)
            });
            return parameters;
        }
        for kind in ["slant", "mean", "variance", "skewness"] {
            let range = if kind == "variance" { Range::Positive } else { Range::Real };
            parameters.extend((0..self.dim()).map(|j| Parameter::new(kind, range, j)));
        }
        parameters
    }

    fn report(&self, classes: &[Shaped]) -> Option<Vec<f64>> {
        let mut out = Vec::new();
        for class @ Shaped { normal, shape } in classes {
            self.gaussian.pack(std::slice::from_ref(normal), &mut out);
            if self.shape == Shape::Tail {
                out.push(shape[0].recip());
                continue;
            }
            let (moments, variables) = (self.moments(class), || 0..self.dim());
            let variance = |j| moments.covariance.at(j, j);
            out.extend(variables().map(|j| shape[j] * normal.covariance.at(j, j).sqrt()));
            out.extend(moments.mean.iter().copied().chain(variables().map(variance)));
            let shift = |j: usize| (moments.mean[j] - normal.mean[j]) / variance(j).sqrt();
            out.extend(variables().map(|j| (4.0 - PI) / 2.0 * shift(j).powi(3)));
        }
        Some(out)
    }
}
