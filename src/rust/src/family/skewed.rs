//! The t and skew-normal families. `R/skewed-family.R` describes their problems.

use super::Family;
use crate::job::Outcome;
use crate::parameters::Parameters;
use crate::read::Fields;
use latentmix_core::component::Component;
use latentmix_core::component::gaussian::Normal;
use latentmix_core::component::skewed::{Shape, Shaped, Skewed};
use latentmix_core::linalg::Symmetric;

impl Family for Skewed {
    fn settings(problem: &Fields) -> Outcome<Shape> {
        let is_t = problem.list("family")?.text("distribution")? == "t";
        Ok(if is_t { Shape::Tail } else { Shape::Slant })
    }

    /// Start values may be for several models at once, so they have whole scale matrices.
    fn read_classes(&self, parameters: &Parameters) -> Vec<Shaped> {
        let blank = self.blank_class();
        let dim = blank.normal.mean.len();
        let class = |packed: &[f64]| {
            let (normal, shape) = packed.split_at(packed.len() - blank.shape.len());
            let mut scale = Symmetric::zeros(dim, normal.len() == 2 * dim);
            scale.assign_lower(&normal[dim..]);
            Shaped { normal: Normal::new(normal[..dim].to_vec(), scale), shape: shape.to_vec() }
        };
        let values = &parameters.values;
        values.chunks_exact(values.len() / parameters.proportions.len()).map(class).collect()
    }
}
